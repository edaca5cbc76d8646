//! Each kernel on one core: `cargo bench`. Throughput counts rows, or functions for transforms.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;
use sgfit::axis::{Basis, Chain, Dyadic, Knots};
use sgfit::detail::Detail;
use sgfit::gram::{Gram, Route};
use sgfit::index_set::Rule;
use sgfit::project::{Load, project};
use sgfit::{Axis, Grid, Points, Simd, Workers, matrix, summary};

const ROWS: usize = 100_000;

/// Scattered points of the unit cube, from a linear congruential generator.
fn scattered(dim: usize) -> Array2<f64> {
    let mut state = 1u64;
    Array2::from_shape_simple_fn((ROWS, dim), || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1u64 << 53) as f64
    })
}

fn grid(dim: usize, rule: sgfit::Result<Rule>) -> Grid {
    let chain = Chain::Dyadic(Dyadic::new(Basis::Normalized, 0.0, 1.0).unwrap());
    let axis = Arc::new(Axis::new(chain));
    Grid::from_rule(vec![axis; dim].into(), rule.unwrap()).unwrap()
}

fn on_grids(c: &mut Criterion) {
    let workers = Workers::serial();
    let cases = [
        ("sparse 2x6", grid(2, Rule::sparse(2, 6)), &[Route::Hull, Route::Pairs, Route::Panel][..]),
        ("sparse 5x3", grid(5, Rule::sparse(5, 3)), &[Route::Hull]),
        ("total depth 10x3", grid(10, Rule::total_depth(10, 3)), &[Route::Panel]),
    ];
    for (name, grid, routes) in cases {
        let values = scattered(grid.axes.len());
        let points = Points { values: values.view(), located: false };
        let load = Load { values: Some(values.column(0)), ..Load::default() };
        let coefficients = vec![1.0; grid.size()];
        let expansion = grid.expand(&coefficients, ROWS, workers).unwrap();
        let mut out = vec![0.0; ROWS];

        let mut group = c.benchmark_group(name);
        group.sample_size(10).throughput(Throughput::Elements(ROWS as u64));
        for (path, simd) in Simd::available() {
            let workers = Workers { simd, ..workers };
            group.bench_function(format!("evaluate/{path}"), |b| {
                b.iter(|| expansion.evaluate(points, &mut out, workers))
            });
            group.bench_function(format!("transpose/{path}"), |b| {
                b.iter(|| project(&grid, points, &[load], workers))
            });
        }
        for &route in routes {
            let gram = Gram { left: &grid, right: None, route: Some(route) };
            group.bench_function(format!("gram/{route:?}"), |b| {
                b.iter(|| gram.dense(points, Load::default(), &[], workers))
            });
        }
        let few = Points { values: values.slice(ndarray::s![..1000, ..]), located: false };
        group.throughput(Throughput::Elements(1000));
        group.bench_function("design", |b| b.iter(|| matrix::design(&grid, few, workers)));
        group.throughput(Throughput::Elements(grid.size() as u64));
        group.bench_function("mass", |b| b.iter(|| matrix::mass(&grid, workers)));
        group.bench_function("nodal transform", |b| {
            b.iter(|| grid.expand(&coefficients, ROWS, workers))
        });
        group.bench_function("hierarchical transform", |b| {
            b.iter(|| grid.hierarchize(&expansion, workers))
        });
    }
}

fn on_columns(c: &mut Criterion) {
    let table = scattered(1);
    let column = table.as_slice().unwrap();
    let mut sorted = column.to_vec();
    sorted.sort_by(f64::total_cmp);
    let knots = Knots { values: &sorted, weights: &vec![1.0; ROWS], missing: 0.0, bounds: None };
    let axis = Axis::new(Chain::Nested(knots.chain(11).unwrap()));

    let mut group = c.benchmark_group("one column");
    group.throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("summarise", |b| {
        b.iter(|| summary::summarise(table.view(), Workers::serial()))
    });
    group.bench_function("place knots", |b| b.iter(|| knots.chain(11)));
    group.bench_function("locate", |b| b.iter(|| axis.locate(&mut column.to_vec(), Simd::best())));
}

fn on_residuals(c: &mut Criterion) {
    let (workers, axes) = (Workers::serial(), grid(4, Rule::sparse(4, 1)).axes);
    let mut positions = scattered(4).reversed_axes().as_standard_layout().into_owned();
    for (axis, mut column) in axes.iter().zip(positions.rows_mut()) {
        axis.locate(column.as_slice_mut().unwrap(), workers.simd);
    }
    let (residuals, weights) = (scattered(1).iter().map(|&r| r as f32).collect(), vec![1.0; ROWS]);
    let mut detail =
        Detail::new(axes, positions.reversed_axes(), residuals, weights, ROWS).unwrap();

    let mut group = c.benchmark_group("detail");
    group.throughput(Throughput::Elements(ROWS as u64));
    for order in [2, 4] {
        let grids = [(0..order).map(|column| (column, 4)).collect::<Vec<_>>()];
        group.bench_function(format!("score/{order}"), |b| {
            b.iter(|| detail.scores(&grids, 10.0, workers).unwrap())
        });
        group.bench_function(format!("step/{order}"), |b| {
            b.iter(|| detail.step(grids[0].clone(), 10.0, 1e-6, workers.simd).unwrap())
        });
    }
}

criterion_group!(kernels, on_grids, on_columns, on_residuals);
criterion_main!(kernels);
