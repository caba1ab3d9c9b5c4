# The shop of `edgelife demo`. Its edges last minutes, so that there is something to see, and each
# machine has been at work for its `head_start` when the demo begins.
name: demo
board: {port: 0}

templates:
  clamp: # one current clamp on the spindle's drive
    channels:
      spindle_current: {kind: current, unit: A, rate: 500Hz}
    load: spindle_current
  laboratory: # one steady cut on a dynamometer, judged by a trained model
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
  # Turns a shaft with three tools. The grooving insert breaks soon after the demo begins.
  lathe-1:
    template: clamp
    source:
      kind: simulator
      air: 2s
      block: 250ms
      life_parts: 40
      head_start: 355s
      incidents: [{kind: spike_breakage, part: 16, every: 30, tool: T3, cut: 2, unnoticed: 1}]
      jobs:
        - name: O1200
          cuts:
            - {tool: T1, length: 2s, load: 0.7, shape: tapered, rpm: 900, end_rpm: 1500}
            - {tool: T1, length: 3s, load: 1.3, shape: stepped, rpm: 1200, air: 0.5s}
            - {tool: T2, length: 4s, load: 0.3, rpm: 1800, air: 0.5s}
            - {tool: T3, length: 0.8s, load: 0.9, rpm: 1000, air: 0.5s}
            - {tool: T3, length: 0.8s, load: 0.9, rpm: 1000, air: 0.4s}
    tools:
      T1: {type: roughing insert, life_parts: 40}
      T2: {type: finishing insert, life_parts: 40}
      T3: {type: grooving insert, life_parts: 40}

  # Has no sensors, only what its control reports, and no one knows how old its first edges are.
  lathe-2:
    source:
      kind: simulator
      reports: [tool, running, program, parts, speed, feed, load]
      poll: 200ms
      air: 2s
      block: 500ms
      first_edges: unknown
      life_parts: 30
      head_start: 360s
      jobs:
        - name: O3050
          cuts:
            - {tool: T1, length: 4s, load: 1.2}
            - {tool: T1, length: 3s, load: 0.8, shape: tapered}
            - {tool: T6, length: 5s, load: 0.5, rpm: 1600}
    load: spindle_load
    tools:
      T1: {type: roughing insert, life_parts: 30}
      T6: {type: boring bar, life_parts: 30}

  # Mills a bracket. Someone changes the face mill's worn inserts, and does not enter it.
  mill-1:
    template: clamp
    source:
      kind: simulator
      process: milling
      current: negative
      air: 2s
      block: 250ms
      life_parts: 26
      scatter: 0.1
      head_start: 480s
      incidents: [{kind: undeclared_change, part: 22, tool: T1}]
      jobs:
        - name: O2040
          cuts:
            - {tool: T1, length: 4s, load: 1.1, shape: interrupted, rpm: 2400}
            - {tool: T1, length: 3s, load: 0.6, rpm: 2400, air: 0.6s}
            - {tool: T5, length: 2.5s, load: 0.6, shape: pecking, rpm: 3000}
    tools:
      T1: {type: face mill, life_parts: 32}
      T5: {type: drill, life_parts: 26}

  lab-lathe:
    template: laboratory
  lab-mill:
    template: laboratory
    source: {process: milling, cut: 6s, air: 3s, head_start: 50s}
    passes: {channels: [force_x, force_y, vibration], samples: 256, envelope: true}
    tools:
      T1: {model: mill}
