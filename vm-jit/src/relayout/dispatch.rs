//! Gives each case of a switch in a loop its own copy of the way back to the switch.
//!
//! The CPU then predicts each case's successor apart from the others', and takes one jump a trip.
//!
//! ```text
//! top:  movzx eax, [rsi]; …; jmp rcx          top:  movzx eax, [rsi]; …; jmp rcx
//! one:  add ebx, 1; jmp next                  one:  add ebx, 1; sub edi, 1; je done
//!                                                   movzx eax, [rsi]; …; jmp rcx
//! next: sub edi, 1; jne top                   next: sub edi, 1; jne top
//! done:                                       done:
//! ```

use super::piece::{Kind, Piece, Target};
use crate::emit::Label;

/// The most instructions that are copied for one case.
const MAX_COPIED: usize = 32;

/// Replaces each jump that soon leads round a loop to a switch. The code at most doubles.
pub(super) fn thread_cases(pieces: &mut Vec<Piece>) {
    if !pieces.iter().any(is_switch) {
        return;
    }
    let mut threaded = Vec::with_capacity(pieces.len());
    let mut new_positions = Vec::with_capacity(pieces.len());
    for (at, &piece) in pieces.iter().enumerate() {
        new_positions.push(threaded.len() as u32);
        let has_room = threaded.len() - at < pieces.len();
        match has_room.then(|| way_to_switch(pieces, at)).flatten() {
            Some(copies) => threaded.extend(copies),
            None => threaded.push(piece),
        }
    }
    for target in threaded
        .iter_mut()
        .filter_map(|piece| piece.target.as_mut())
    {
        target.piece = new_positions[target.piece as usize];
    }
    *pieces = threaded;
}

fn is_switch(piece: &Piece) -> bool {
    piece.kind == Kind::Transfer && piece.label == Some(Label::Switch)
}

/// Copies of what runs from a jump up to a switch, if every branch goes back that can.
fn way_to_switch(pieces: &[Piece], jump: usize) -> Option<Vec<Piece>> {
    if pieces[jump].kind != Kind::Jump {
        return None;
    }
    let mut copies = Vec::new();
    let mut at = jump;
    for _ in 0..MAX_COPIED {
        let mut copy = Piece {
            origin: pieces[jump].origin,
            is_loop_head: false,
            ..*pieces.get(at)?
        };
        let next = at + 1;
        at = match copy.kind {
            Kind::Jump => {
                at = copy.destination()?;
                continue;
            }
            Kind::Branch(condition) if copy.destination()? < at => {
                let top = copy.destination()?;
                // The lowest bit of a condition code negates it.
                copy.kind = Kind::Branch(condition ^ 1);
                copy.target = Some(Target {
                    piece: next as u32,
                    offset: 0,
                });
                top
            }
            Kind::Plain | Kind::Fusible | Kind::Branch(_) => next,
            _ if is_switch(&copy) && at < jump => {
                copies.push(copy);
                return Some(copies);
            }
            _ => return None,
        };
        copies.push(copy);
    }
    None
}
