a "b
c "d