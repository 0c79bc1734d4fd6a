//! Compares the vocoder with rten, on a small graph that has each form of Piper's voices.

use rten::Model;
use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, ModelProto, NodeProto, TensorProto, ValueInfoProto,
};
use rten_tensor::rng::XorShiftRng;

use super::*;

struct Builder {
    graph: GraphProto,
    random: XorShiftRng,
}

fn integers(name: &str, values: &[usize]) -> AttributeProto {
    AttributeProto {
        name: Some(name.to_owned()),
        ints: values.iter().map(|&value| value as i64).collect(),
        r#type: Some(AttributeType::INTS),
        ..Default::default()
    }
}

fn declared(name: &str) -> ValueInfoProto {
    ValueInfoProto {
        name: Some(name.to_owned()),
        r#type: None,
    }
}

impl Builder {
    fn noise(&mut self, shape: &[usize]) -> Tensor {
        Tensor::from_simple_fn(shape, || (self.random.next_f32() - 0.5) / 4.0)
    }

    fn constant(&mut self, shape: &[usize]) -> String {
        let name = format!("constant{}", self.graph.initializer.len());
        let float_data = self.noise(shape).into_data();
        self.graph.initializer.push(TensorProto {
            name: Some(name.clone()),
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: Some(DataType::FLOAT),
            float_data,
            ..Default::default()
        });
        name
    }

    fn node(&mut self, operator: &str, inputs: &[&str], attribute: Vec<AttributeProto>) -> String {
        let name = format!("signal{}", self.graph.node.len());
        self.graph.node.push(NodeProto {
            op_type: Some(operator.to_owned()),
            input: inputs.iter().map(|input| input.to_string()).collect(),
            output: vec![name.clone()],
            attribute,
            ..Default::default()
        });
        name
    }

    fn convolve(&mut self, signal: &str, shape: [usize; 3], dilation: usize) -> String {
        let (kernel, bias) = (self.constant(&shape), self.constant(&shape[..1]));
        let attributes = vec![
            integers("kernel_shape", &shape[2..]),
            integers("dilations", &[dilation]),
            integers("pads", &[(shape[2] - 1) * dilation / 2; 2]),
        ];
        self.node("Conv", &[signal, &kernel, &bias], attributes)
    }

    fn upsample(&mut self, signal: &str, channels: usize, stride: usize) -> String {
        let kernel = self.constant(&[channels, channels, 2 * stride]);
        let attributes = vec![
            integers("kernel_shape", &[2 * stride]),
            integers("strides", &[stride]),
            integers("pads", &[stride / 2; 2]),
        ];
        self.node("ConvTranspose", &[signal, &kernel], attributes)
    }

    fn residual(&mut self, signal: &str, shape: [usize; 3], dilation: usize) -> String {
        let alpha = AttributeProto {
            name: Some("alpha".to_owned()),
            f: Some(0.1),
            r#type: Some(AttributeType::FLOAT),
            ..Default::default()
        };
        let activated = self.node("LeakyRelu", &[signal], vec![alpha]);
        let convolved = self.convolve(&activated, shape, dilation);
        self.node("Add", &[&convolved, signal], Vec::new())
    }
}

#[test]
fn it_makes_the_same_sound_as_rten_at_any_length() {
    const CHANNELS: usize = 34;
    let (graph, random) = (GraphProto::default(), XorShiftRng::new(1));
    let mut voice = Builder { graph, random };
    let frames = voice.convolve("frames", [CHANNELS, 5, 7], 1);
    let speaker = voice.convolve("speaker", [CHANNELS, 3, 1], 1);
    let mut signal = voice.node("Add", &[&frames, &speaker], Vec::new());
    for (stride, blocks) in [(8, [(11, 5), (3, 1)]), (2, [(5, 6), (7, 12)])] {
        signal = voice.upsample(&signal, CHANNELS, stride);
        let [one, other] = blocks
            .map(|(taps, dilation)| voice.residual(&signal, [CHANNELS, CHANNELS, taps], dilation));
        signal = voice.node("Add", &[&one, &other], Vec::new());
    }
    signal = voice.convolve(&signal, [1, CHANNELS, 7], 1);
    let sound = voice.node("Tanh", &[&signal], Vec::new());
    voice.graph.input = ["frames", "speaker"].map(declared).into();
    voice.graph.output = vec![declared(&sound)];

    let vocoder = Vocoder::of(&voice.graph, &sound);
    assert_eq!(Vec::from_iter(vocoder.input_names()), ["speaker", "frames"]);
    let file = ModelProto {
        ir_version: Some(8),
        graph: Some(voice.graph.clone()),
        ..Default::default()
    };
    let model = Model::load(file.write_buf().unwrap()).unwrap();
    for length in [1, 2, 37, 530] {
        let inputs = vec![voice.noise(&[1, 3, 1]), voice.noise(&[1, 5, length])];
        let ids = vocoder
            .input_names()
            .map(|name| model.node_id(name).unwrap());
        let given = ids.zip(inputs.iter().map(|input| input.view().into()));
        let wanted = model.run(given.collect(), model.output_ids(), None);
        let wanted = Tensor::<f32>::try_from(wanted.unwrap().remove(0)).unwrap();
        let made = vocoder.sound(inputs).unwrap();
        assert_eq!(made.len(), wanted.len());
        assert!(
            made.iter()
                .zip(wanted.iter())
                .all(|(made, wanted)| (made - wanted).abs() < 1e-4)
        );
    }
    let misfits = vec![voice.noise(&[1, 3, 2]), voice.noise(&[1, 5, 9])];
    assert!(vocoder.sound(misfits).is_err());
}
