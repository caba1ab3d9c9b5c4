# The 21-channel rig of Fernández de Barrena et al. (2023), doi:10.1007/s00170-023-10811-9, on one
# cDAQ-9178. The modules and rates are the paper's, and the channels are named as in its data set.
# Slots, sensitivities, scales and ranges are examples: take yours from NI MAX and the sensors'
# calibration sheets, then run `edgelife check` on this file.
version: 1
name: paper-lathe

machines:
  lathe:
    source:
      kind: ni
      # server: daq-pc:31763  # if the chassis is on another computer
      give_up_after: 10min
      modules:
        cDAQ1Mod1: NI-9239
        cDAQ1Mod2: NI-9234
        cDAQ1Mod3: NI-9234
        cDAQ1Mod4: NI-9244
        cDAQ1Mod5: NI-9225
        cDAQ1Mod6: NI-9227
        cDAQ1Mod7: NI-9223
      inputs:
        # The dynamometer's charge amplifier gives 1 V for 500 N.
        F_c: {port: cDAQ1Mod1/ai0, scale: 500}
        F_f: {port: cDAQ1Mod1/ai1, scale: 500}
        F_p: {port: cDAQ1Mod1/ai2, scale: 500}
        Ax1: {port: cDAQ1Mod2/ai0, measure: accelerometer, sensitivity_mv: 10}
        Ay1: {port: cDAQ1Mod2/ai1, measure: accelerometer, sensitivity_mv: 10}
        Az1: {port: cDAQ1Mod2/ai2, measure: accelerometer, sensitivity_mv: 10}
        Ax2: {port: cDAQ1Mod3/ai0, measure: accelerometer, sensitivity_mv: 10}
        Ay2: {port: cDAQ1Mod3/ai1, measure: accelerometer, sensitivity_mv: 10}
        Az2: {port: cDAQ1Mod3/ai2, measure: accelerometer, sensitivity_mv: 10}
        Micro: {port: cDAQ1Mod3/ai3, measure: microphone, sensitivity_mv: 50}
        Vu_s: {port: cDAQ1Mod4/ai0}
        Vv_s: {port: cDAQ1Mod4/ai1}
        Vw_s: {port: cDAQ1Mod4/ai2}
        Vu_x: {port: cDAQ1Mod5/ai0}
        Vv_x: {port: cDAQ1Mod5/ai1}
        Vw_x: {port: cDAQ1Mod5/ai2}
        # The spindle's phases pass through 50 A to 5 A current transformers.
        Iu_s: {port: cDAQ1Mod6/ai0, measure: current, scale: 10}
        Iv_s: {port: cDAQ1Mod6/ai1, measure: current, scale: 10}
        Iu_x: {port: cDAQ1Mod6/ai2, measure: current}
        Iv_x: {port: cDAQ1Mod6/ai3, measure: current}
        AE: {port: cDAQ1Mod7/ai0}

    # Each rate becomes a task. The NI-9234 cannot sample at 50 kHz.
    channels:
      F_c: &force {kind: force, unit: N, rate: 50kHz, range: [-5000, 5000]}
      F_f: *force
      F_p: *force
      Ax1: &vibration {kind: vibration, unit: g, rate: 51.2kHz, range: [-500, 500]}
      Ay1: *vibration
      Az1: *vibration
      Ax2: *vibration
      Ay2: *vibration
      Az2: *vibration
      Micro: {kind: sound, unit: Pa, rate: 51.2kHz, range: [-100, 100]}
      Vu_s: &spindle_voltage {kind: voltage, unit: V, rate: 50kHz, range: [-990, 990]}
      Vv_s: *spindle_voltage
      Vw_s: *spindle_voltage
      Vu_x: &axis_voltage {kind: voltage, unit: V, rate: 50kHz, range: [-420, 420]}
      Vv_x: *axis_voltage
      Vw_x: *axis_voltage
      Iu_s: &spindle_current {kind: current, unit: A, rate: 50kHz, range: [-140, 140]}
      Iv_s: *spindle_current
      Iu_x: &axis_current {kind: current, unit: A, rate: 50kHz, range: [-14, 14]}
      Iv_x: *axis_current
      AE: {kind: acoustic_emission, unit: V, rate: 1MHz, range: [-10, 10]}
    load: F_f

    record: {before: 10s, after: 5s, keep: 20GB}

    tools:
      # Add `model: NAME` once one is published. Until then, `life` and the load give the estimate.
      T1: {limit: 250um, life: 2min}
