#define STYLE_FILLED 1
#define W 320
#define BUTTON(label, row, command) itemDef { name label text label \
  rect 0 $evalint(row * 20 - 5) $evalfloat(W / 3) 20 action { command } }
{
	menuDef {
		name "main" style STYLE_FILLED backcolor 0 0 .75 0.25
		BUTTON("Play", 0, open "play" ; close main)
		BUTTON("Quit", 2, exec "quit\n")
	}
}
