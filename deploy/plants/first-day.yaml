# A first day: one computer, no broker and no model. Each edge is timed against today's fixed count
# and watched for a rise in load, while the history collects the lives that a model is trained on.
# Put in your own names, addresses and ports, then:
#
#   edgelife check first-day.yaml
#   edgelife run first-day.yaml      # the board is at http://127.0.0.1:8400
version: 1
name: first-day
timezone: Europe/Madrid
shifts: ["06:00", "14:00", "22:00"]

# Both are beside this file by default. Under systemd, use these:
# state: /var/lib/edgelife/state
# models: /var/lib/edgelife/models

machines:
  lathe-1:
    # The control says which tool is in use, and counts the parts.
    control: {url: "http://lathe-1:5000"}
    source:
      kind: ni
      modules: {cDAQ1Mod1: NI-9234, cDAQ1Mod2: NI-9239}
      inputs:
        vibration: {port: cDAQ1Mod1/ai0, measure: accelerometer, sensitivity_mv: 10}
        spindle_current: {port: cDAQ1Mod2/ai0, scale: 10} # a clamp that gives 0.1 V for each A
    channels:
      vibration: {kind: vibration, unit: g, rate: 25.6kHz, range: [-500, 500]}
      spindle_current: {kind: current, unit: A, rate: 5kHz, range: [-100, 100]}
    load: spindle_current

    # `life` is cutting time, and `life_parts` a count of parts: give whichever you go by today.
    # `limit` is the flank wear at which an edge is worn out, for inspections to be held against.
    tools:
      T1: {type: CNMG roughing, limit: 300um, life: 18min, change_soon: 3min, change_now: 40s}
      T2: {type: DNMG finishing, limit: 200um, life_parts: 60}
      T3: {type: parting blade, life_parts: 150}

  # No sensors at all: the spindle load that the control reports is this machine's one channel.
  mill-1:
    control: {url: "http://mill-1:5000"}
    tools:
      # Once a few lives are in the history, `edgelife retrain` learns a model for each `type`.
      T12: {type: 50 mm face mill, limit: 250um, life: 45min, teeth: 5}

# To open the board to a tablet at the machine:
# board:
#   host: 0.0.0.0
#   certificate: board.pem
#   key: board.key
#   tokens:
#     - name: day shift
#       role: operator
#       token: ${DAY_SHIFT_TOKEN}
