; An arm that heads a loop makes a value that is used after the arms meet.
; case: frames=private nans=legacy-x86 bounds=mask fuel=0 depth=0 interruptible=false observable=false raw-nans=false tiered=true tier-seed=17 optimise=full tame=false
ENTER 92
l14:
LOCAL 44
CONST globals
LOAD4
STORE4
l15:
CONST visits
LOAD4
CONST 0
EQ l16
CONST globals
CONST globals
STORE4
l16:
LOCAL 44
LOAD4
CONST visits
LOAD4
CONST 1
ADD
STORE4
CONST trap(0)
CALL
LOAD4
CONST 3
BAND
CONST 0
EQ l17
CONST visits
LOAD4
CONST 3
BAND
CONST 2
EQ l14
CONST l15
JUMP
l17:
PUSH
LEAVE 92
.data
visits: .word 0
globals:
