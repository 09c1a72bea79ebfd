"""Which part of ZA each tile gets, some passes after the legalization.

`canonical` and `duplicates` do what `--canonicalize --cse` does to tiles, `flow` what the
conversions to ArmSME and to branches do, and `ranges` and `allocate` what the allocator does.
"""
