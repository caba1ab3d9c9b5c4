# The simulated shop of docker-compose.yml. Its edges last a minute or two, so that there is
# something to see, and its models are valid for the simulator only.
version: 1
name: shop
state: /var/lib/edgelife/state
models: /var/lib/edgelife/models

kafka:
  brokers: kafka:9092
  partitions: 3

history:
  url: postgresql://edgelife@postgres:5432/edgelife
  password: ${EDGELIFE_DATABASE_PASSWORD}

# Each container has an address of its own. docker-compose.yml says which ports are published.
metrics: {host: 0.0.0.0, port: 9410}
board:
  host: 0.0.0.0
  port: 8400
  plain_http: true # the stack publishes this port on loopback only
  tokens:
    - name: operator
      role: operator
      token: ${EDGELIFE_OPERATOR_TOKEN}

templates:
  simulated:
    source: {kind: simulator, process: turning, life: 90s}
    channels:
      force_x: &force {kind: force, unit: N, rate: 2kHz}
      force_y: *force
      force_z: *force
      vibration: {kind: vibration, unit: g, rate: 2kHz}
      spindle_current: {kind: current, unit: A, rate: 2kHz}
    load: force_x
    tools:
      T1: {limit: 250um, model: lathe, change_soon: 20s, change_now: 6s}

machines:
  lathe-1:
    template: simulated
  mill-1:
    template: simulated
    source: {process: milling, cut: 6s, air: 3s}
    passes: {channels: [force_x, force_y, vibration], samples: 256, envelope: true}
    tools:
      T1: {model: mill}
  lathe-2: # no model yet: today's fixed count, and the rise in load
    source: {kind: simulator}
    channels:
      force_x: *force
    load: force_x
    tools:
      T4: {limit: 250um, life: 30s, change_soon: 15s, change_now: 4s}
