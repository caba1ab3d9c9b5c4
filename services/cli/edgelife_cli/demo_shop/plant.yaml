# The shop of `edgelife demo`. Its edges last a minute or two, so that there is something to see.
name: demo
board: {port: 0}

templates:
  lathe:
    source: {kind: simulator, process: turning, life: 90s, head_start: 85s}
    channels:
      force_x: {kind: force, unit: N, rate: 2kHz}
      force_y: {kind: force, unit: N, rate: 2kHz}
      force_z: {kind: force, unit: N, rate: 2kHz}
      vibration: {kind: vibration, unit: g, rate: 2kHz}
      spindle_current: {kind: current, unit: A, rate: 2kHz}
    load: force_x
    tools:
      T1: {limit: 250um, model: lathe, change_soon: 20s, change_now: 6s}

machines:
  lathe-1:
    template: lathe
  lathe-2:
    template: lathe
    source: {head_start: 150s}
    tools:
      T4: {limit: 250um, life: 70s} # no model yet: today's fixed count, and the rise in load
  mill-1:
    template: lathe
    source: {process: milling, cut: 6s, air: 3s, head_start: 50s}
    passes: {channels: [force_x, force_y, vibration], samples: 256, envelope: true}
    tools:
      T1: {model: mill}
