; A byte comes from the word that was stored around it, and storing that word's low byte does nothing.
ENTER 12
LOCAL 8 | LOCAL 20 | LOAD4 | STORE4
LOCAL 8 | LOCAL 20 | LOAD4 | STORE1
LOCAL 10 | LOAD1 | LEAVE 12
