code
equ cvar_value -5
equ register_model -19
equ register_shader -21
equ clear_scene -22
equ add_drawable -23
equ render_scene -26
equ set_color -27
equ draw_picture -28
equ set_catcher -42
equ describe_display -44
equ register_cvar -51
equ fill -101
equ sine -104
equ cosine -105
