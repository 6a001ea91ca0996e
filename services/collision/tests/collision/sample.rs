//! A small map with one of everything, stored as `data/sample.bsp`.

use qvm_collision::{Bounds, Contents, MapBuilder, Material, Plane, SurfaceFlags, Vec3};

pub const BSP: &[u8] = include_bytes!("../data/sample.bsp");
pub const RECORDING: &str = include_str!("../data/sample.cm.txt");
pub const PLAYER: Bounds = Bounds::new([-15.0, -15.0, -24.0], [15.0, 15.0, 32.0]);

/// Control points from a function of the column and row.
pub fn grid<const WIDTH: usize, const HEIGHT: usize>(
    point: impl Fn(f32, f32) -> Vec3,
) -> [[Vec3; WIDTH]; HEIGHT] {
    std::array::from_fn(|row| std::array::from_fn(|column| point(column as f32, row as f32)))
}

/// A closed ring facing outwards, from z = 0 to 128, with a radius for each of its three rows.
pub fn ring(x: f32, y: f32, radii: [f32; 3]) -> [[Vec3; 9]; 3] {
    const COSINES: [f32; 8] = [1.0, 1.0, 0.0, -1.0, -1.0, -1.0, 0.0, 1.0];
    grid(|column, row| {
        let (step, radius) = (column as usize, radii[row as usize]);
        [
            x + radius * COSINES[step % 8],
            y + radius * COSINES[(step + 6) % 8],
            row * 64.0,
        ]
    })
}

pub fn builder() -> MapBuilder {
    let slick = Material {
        surface: SurfaceFlags(2),
        ..Material::SOLID
    };
    let hills = grid::<5, 5>(|x, y| {
        [
            x * 90.0 - 500.0,
            y * 70.0 + 200.0,
            (x * 7.0 + y * y * 3.0) % 5.0 * 37.3,
        ]
    });
    let repeated_columns = grid::<7, 3>(|x, y| {
        [
            (x.min(2.0) + (x - 4.0).max(0.0)) * 40.0 + x * 0.02,
            y * 50.0 + 300.0,
            40.0 + y % 2.0 * 90.0,
        ]
    });
    let repeated_rows = grid::<3, 7>(|x, y| {
        [
            x * 60.0 + 300.0,
            (y - 2.0).max(0.0) * 40.0 + 300.0,
            30.0 + x % 2.0 * y * 20.0,
        ]
    });
    let line = grid::<3, 3>(|x, _| [x * 40.0, -450.0, 60.0]);
    let arch = grid::<3, 3>(|x, y| [x * 50.0 - 50.0, y * 30.0 - 30.0, x % 2.0 * 80.0]);
    let mut builder = MapBuilder::new();
    builder
        .entity_string("{\n\"classname\" \"worldspawn\"\n}\n")
        .add_area_boundary(0.0)
        .add_box(
            Bounds::new([-512.0, -512.0, -16.0], [512.0, 512.0, 0.0]),
            Material::SOLID,
        )
        .add_box(
            Bounds::new([-400.0, -400.0, 0.0], [-300.0, -300.0, 48.0]),
            Material::of(Contents::WATER),
        )
        .add_brush(
            Bounds::new([200.0, -400.0, 0.0], [328.0, -300.0, 96.0]),
            &[Plane::new([-0.6, 0.0, 0.8], -120.0)],
            slick,
        )
        .add_patch(&ring(-250.0, 0.0, [96.0; 3]), slick)
        .add_patch(&ring(250.0, 0.0, [120.0, 120.0, 0.0]), Material::SOLID)
        .add_patch(&hills, Material::SOLID)
        .add_patch(&repeated_columns, Material::of(Contents::PLAYER_CLIP))
        .add_patch(&repeated_rows, Material::SOLID)
        .add_patch(&line, Material::SOLID)
        .start_model()
        .add_box(
            Bounds::new([-8.0, -64.0, 0.0], [8.0, 64.0, 128.0]),
            Material::SOLID,
        )
        .start_model()
        .add_patch(&arch, slick);
    builder
}
