; A tiny leaf is still inlined once the function has grown as much as other callees may make it.
; Profiled with: 0
ENTER 8
CONST 0
CONST leaf | CALL | ADD | CONST leaf | CALL | ADD | CONST leaf | CALL | ADD | CONST leaf | CALL | ADD
CONST leaf | CALL | ADD | CONST leaf | CALL | ADD | CONST leaf | CALL | ADD | CONST leaf | CALL | ADD
CONST leaf | CALL | ADD | CONST leaf | CALL | ADD | CONST leaf | CALL | ADD | CONST leaf | CALL | ADD
LEAVE 8
leaf: ENTER 8
UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF
UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF
UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF | UNDEF
CONST 1 | LEAVE 8
