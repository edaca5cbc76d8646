//! The ways in which a call can fail.

/// A failure with its evidence.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{what} would have {size:.3e} {unit}, and the limit is {limit}; {remedy}")]
    TooLarge {
        what: &'static str,
        size: f64,
        unit: &'static str,
        limit: usize,
        remedy: &'static str,
    },
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// A bound that is tested before anything is allocated. Sizes are floats, which cannot overflow.
pub(crate) struct Limit {
    pub what: &'static str,
    pub unit: &'static str,
    pub limit: usize,
    pub remedy: &'static str,
}

impl Limit {
    pub fn check(&self, size: f64) -> Result<usize> {
        let Self { what, unit, limit, remedy } = *self;
        if size <= limit as f64 {
            Ok(size as usize)
        } else {
            Err(Error::TooLarge { what, size, unit, limit, remedy })
        }
    }
}
