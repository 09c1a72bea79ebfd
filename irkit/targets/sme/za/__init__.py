"""Which part of ZA each tile gets, after the legalization, `--canonicalize` and `--cse`.

`flow` does what the conversions to ArmSME and to branches do, and `ranges` and `allocate` what the
allocator does.
"""
