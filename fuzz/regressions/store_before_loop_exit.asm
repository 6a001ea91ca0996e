; Cranelift drops the first store unless guest accesses have an alias region:
; loop { v = p[0] + 1; p[0] = v; if v >= 8 { break } p[1] = v } p[0] = 0
; case: frames=private
ENTER 16
top:
LOCAL 8
LOCAL 28
LOAD4
LOAD4
CONST 1
ADD
STORE4
LOCAL 28
LOAD4
LOCAL 8
LOAD4
STORE4
LOCAL 8
LOAD4
CONST 8
GEI done
LOCAL 28
LOAD4
CONST 4
ADD
LOCAL 8
LOAD4
STORE4
CONST top
JUMP
done:
LOCAL 28
LOAD4
CONST 0
STORE4
PUSH
LEAVE 16
