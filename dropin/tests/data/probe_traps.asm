code
equ memset -101
equ memcpy -102
equ strncpy -103
equ sin -104
equ sqrt -107
