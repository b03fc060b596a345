"""The columns that several kinds share, by which an analysis knows a paradigm."""

from yoked.core.columns import Column

INTERVALS = ("first", "second")
PRESENCE = ("absent", "present")
PRESENT = Column("present", "bool", "Whether the signal, target, change or old item was there: the second option.")
SET_SIZE = Column("set_size", "int", "The shapes in the array.")
ANGLE = Column("angle_deg", "float", "The angle to report, clockwise from straight up.")
