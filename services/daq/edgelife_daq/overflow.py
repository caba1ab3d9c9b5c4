"""What is left out while the spool is full, kept as gaps so that no cutting time is forgotten."""

from msgspec import Struct

from edgelife.messages import Block, Gap, Pass, Record, Watermark, Window

_REASON = "the spool was full"


class Overflow(Struct):
    """For one machine. The newest records give way, since those in the spool are promised."""

    gaps: dict[str, Gap] = {}
    """By task for blocks, and by tool for windows."""

    def admit(self, record: Record, full: bool) -> list[Record]:
        """Small records that change a decision always pass, after the gaps that precede them."""
        if not full or not isinstance(record, Block | Window | Pass | Watermark):
            gaps = sorted(self.gaps.values(), key=lambda gap: gap.seq)
            self.gaps = {}
            return [*gaps, record]
        if isinstance(record, Block):
            self._widen(record, record.time_ns, record.end_ns, record.task, "", 0.0)
        elif isinstance(record, Window):
            self._widen(record, record.start_ns, record.time_ns, "", record.tool, record.cut_s)
        return []

    def _widen(
        self, record: Record, start_ns: int, end_ns: int, task: str, tool: str, cut_s: float
    ) -> None:
        if earlier := self.gaps.get(task or tool):
            start_ns, cut_s = earlier.start_ns, earlier.cut_s + cut_s
        gap = Gap(record.machine, record.seq, end_ns, start_ns, _REASON, task, tool, cut_s)
        self.gaps[task or tool] = gap
