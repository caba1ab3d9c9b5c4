"""Cuts signals into windows, computes their features, tells cutting from air, flags bad sensors.

Live, `stage.FeaturesStage` does it. For files there are `recording.cut_recording`, which does the
same to a whole recording, and `plain.plain_windows`, which only computes the features.

A record passes through `intake`, which holds samples in `runs` and the control's word on a
`timeline`; `framing`, which decides where windows and gaps lie; and `measuring`, which fills them
by `statistics`, `health`, `cuts` and `passes`. `machine` joins these for one machine.
"""
