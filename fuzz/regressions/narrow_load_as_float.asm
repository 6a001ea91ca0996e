; A narrow load whose only use is as a float.
; case: frames=flat nans=ieee bounds=mask fuel=32 depth=4 interruptible=false observable=false raw-nans=false tiered=false tier-seed=0 optimise=full tame=false
ENTER 92
LOCAL 40
CONST -20
LOCAL 104
LOAD2
ADDF
ADD
LEAVE 92
