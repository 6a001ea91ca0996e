//! Jedi Outcast's traps for which the dialect's null answers will not do.

use super::named::{Handler, bind_for_both, fill, other_arguments};
use qvm_syscalls::services::Served;
use qvm_syscalls::{Caller, StandardTraps, Value};
use zerocopy::IntoBytes;

/// Every glyph of every font has this size, in pixels at a scale of 1.
const GLYPH_WIDTH: f32 = 8.0;
const GLYPH_HEIGHT: f32 = 16.0;

/// The one skeleton that every model has, and the handle that stands for it.
const SKELETON_NAME: &[u8] = b"models/players/_humanoid/_humanoid";
const SKELETON: i32 = 1;

/// Does nothing in a dialect that has no such traps.
pub(super) fn bind<E: 'static>(mut traps: StandardTraps<E>) -> StandardTraps<E> {
    let handlers: [(&str, Handler<E>); _] = [
        ("R_FONT_STRLENPIXELS", text_width),
        ("R_FONT_STRHEIGHTPIXELS", text_height),
        ("ANYLANGUAGE_READCHARFROMSTRING", first_character),
        ("G2_INITGHOUL2MODEL", load_skeleton),
        ("G2_DUPLICATEGHOUL2INSTANCE", copy_skeleton),
        ("G2_HAVEWEGHOULMODELS", is_skeleton),
        ("G2_GETGLANAME", skeleton_name),
    ];
    for (name, handler) in handlers {
        traps = bind_for_both(traps, name, handler);
    }
    traps
}

fn text_width<E>(_: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    let [Value::String(text), _font, Value::Float(scale)] = arguments else {
        return Err(other_arguments("R_FONT_STRLENPIXELS"));
    };
    Ok((text.len() as f32 * GLYPH_WIDTH * scale) as i32)
}

fn text_height<E>(_: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    let [_font, Value::Float(scale)] = arguments else {
        return Err(other_arguments("R_FONT_STRHEIGHTPIXELS"));
    };
    Ok((GLYPH_HEIGHT * scale) as i32)
}

/// In a Western language, a character is a byte.
fn first_character<E>(caller: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    let [Value::String(text), Value::Buffer(length), is_punctuation] = arguments else {
        return Err(other_arguments("ANYLANGUAGE_READCHARFROMSTRING"));
    };
    let character = caller.memory().all()[text.clone()]
        .first()
        .copied()
        .unwrap_or(0);
    fill(caller, length, 1_i32.as_bytes());
    if let Value::Buffer(answer) = is_punctuation {
        fill(
            caller,
            answer,
            i32::from(b"!?,.;:".contains(&character)).as_bytes(),
        );
    }
    Ok(character.into())
}

fn load_skeleton<E>(caller: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    let [Value::Buffer(handle), ..] = arguments else {
        return Err(other_arguments("G2_INITGHOUL2MODEL"));
    };
    fill(caller, handle, SKELETON.as_bytes());
    Ok(0)
}

fn copy_skeleton<E>(caller: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    let [Value::Int(original), Value::Buffer(copy)] = arguments else {
        return Err(other_arguments("G2_DUPLICATEGHOUL2INSTANCE"));
    };
    fill(caller, copy, original.as_bytes());
    Ok(0)
}

fn is_skeleton<E>(_: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    Ok(matches!(arguments, [Value::Int(SKELETON)]).into())
}

fn skeleton_name<E>(caller: &mut Caller<'_, E>, arguments: &[Value]) -> Served<i32> {
    let [_skeleton, _model, Value::Buffer(name)] = arguments else {
        return Err(other_arguments("G2_GETGLANAME"));
    };
    fill(caller, name, SKELETON_NAME);
    Ok(0)
}
