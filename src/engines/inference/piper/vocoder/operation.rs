//! The ONNX operators that a vocoder is made of.

use std::collections::HashMap;

use rten_onnx::onnx::{DataType, GraphProto, NodeProto, TensorProto};
use rten_tensor::{Tensor, prelude::*};

use super::convolution::Convolution;
use crate::base::worker::floats;

pub enum Operation {
    Convolve(Convolution),
    LeakyRelu(f32),
    Tanh,
    Divide(f32),
    Add,
}

/// A graph's weights and other constants, by name.
pub struct Constants<'a>(HashMap<&'a str, &'a TensorProto>);

impl<'a> Constants<'a> {
    pub fn of(graph: &'a GraphProto) -> Self {
        let weights = graph.initializer.iter();
        let weights = weights.filter_map(|tensor| Some((tensor.name.as_deref()?, tensor)));
        let others = graph.node.iter().filter_map(|node| {
            let tensor = node.attribute.first()?.t.as_ref()?;
            (node.op_type.as_deref()? == "Constant")
                .then_some((node.output.first()?.as_str(), tensor))
        });
        Self(weights.chain(others).collect())
    }

    fn floats(&self, name: &str) -> Option<Tensor> {
        let tensor = self.0.get(name)?;
        let values = match &tensor.raw_data {
            _ if tensor.data_type != Some(DataType::FLOAT) => return None,
            Some(bytes) => floats(&bytes.borrow()),
            None => tensor.float_data.clone(),
        };
        let shape = Vec::from_iter(tensor.dims.iter().map(|&size| size as usize));
        let tensor = Tensor::try_from_data(&shape, values).ok()?;
        (!tensor.is_empty()).then_some(tensor)
    }
}

impl Operation {
    /// With the names of the signals that it takes. `None` for any other operator or form.
    pub fn of<'a>(node: &'a NodeProto, constants: &Constants) -> Option<(Self, &'a [String])> {
        let (operation, signals) = match node.op_type.as_deref()? {
            "Conv" => (Self::Convolve(convolution(node, constants, false)?), 1),
            "ConvTranspose" => (Self::Convolve(convolution(node, constants, true)?), 1),
            "LeakyRelu" => (Self::LeakyRelu(node.attribute.first()?.f?), 1),
            "Tanh" => (Self::Tanh, 1),
            "Div" => (
                Self::Divide(*constants.floats(node.input.get(1)?)?.item()?),
                1,
            ),
            "Add" => (Self::Add, 2),
            _ => return None,
        };
        let signals = node.input.get(..signals)?;
        let is_constant = |name: &String| constants.0.contains_key(name.as_str());
        (!signals.iter().any(is_constant)).then_some((operation, signals))
    }
}

/// Only one that is padded to keep its input's length, or to multiply that by its stride.
fn convolution(
    node: &NodeProto,
    constants: &Constants,
    is_transposed: bool,
) -> Option<Convolution> {
    let (mut dilation, mut stride, mut padding) = (1, 1, 0);
    for attribute in &node.attribute {
        match (attribute.name.as_deref()?, &attribute.ints[..]) {
            ("dilations", &[given @ 1..=1000]) => dilation = given as usize,
            ("strides", &[given @ 1..=1000]) => stride = given as usize,
            ("pads", &[before @ 0..=1000, after]) if before == after => padding = before as usize,
            ("group", _) if attribute.i == Some(1) => {}
            ("kernel_shape", _) => {}
            _ => return None,
        }
    }
    let kernel = constants
        .floats(node.input.get(1)?)?
        .into_rank::<3>()
        .ok()?;
    let (outputs, span) = (kernel.size(is_transposed.into()), kernel.size(2));
    let bias = match node.input.get(2) {
        Some(name) => constants.floats(name)?.into_data(),
        None => vec![0.0; outputs],
    };
    if bias.len() != outputs || (span - 1) * dilation + 1 != stride + 2 * padding {
        None
    } else if is_transposed {
        (dilation == 1 && span.is_multiple_of(stride))
            .then(|| Convolution::transposed(kernel.view(), bias, stride))
    } else {
        (stride == 1).then(|| Convolution::plain(kernel.view(), bias, dilation))
    }
}
