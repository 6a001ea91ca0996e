#!/bin/sh
# Prints a line for each function of a qvm.h, without its parameters' names, and for each constant
# and type. It leaves two files in the current folder.
set -e
gcc -x c -fsyntax-only -aux-info functions "$1"
gcc -x c -E -P "$1" >expanded
sed -n 's|^/\* .*qvm\.h:[^ ]* \*/ ||p' functions
gcc -x c -E -dM "$1" | grep '^#define QVM_'
grep -o 'QVM_[A-Z_]* = [0-9-]*' expanded
tr -s '\n ' ' ' <expanded |
    grep -oE 'typedef (struct Qvm\w+ (\{[^}]*\} )?\w+|[^;{]*\(\*Qvm\w+\)\([^)]*\));'
