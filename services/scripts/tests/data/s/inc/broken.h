x ` y
