//! BERT's forward pass, and the mean of its outputs.

use std::ops::Range;

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::{
    activation::{gelu, softmax},
    lanes,
    linear::Linear,
    matrix::{Matrix, add},
};

#[derive(Deserialize)]
struct Config {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
}

pub(super) struct Bert {
    words: Matrix,
    positions: Matrix,
    token_types: Matrix,
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: Norm,
    widen: Linear,
    narrow: Linear,
    norm: Norm,
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Bert {
    pub(super) fn load(config: &[u8], weights: &[u8]) -> Result<Self, String> {
        let config: Config =
            serde_json::from_slice(config).map_err(|error| format!("config.json: {error}"))?;
        let hidden = config.hidden_size;
        let heads = config.num_attention_heads;
        if config.model_type != "bert" {
            return Err(format!("it is of the type {}", config.model_type));
        }
        let sizes =
            [hidden, config.intermediate_size, config.type_vocab_size, config.max_position_embeddings];
        if sizes.contains(&0) || !hidden.is_multiple_of(heads) {
            return Err("the sizes in config.json do not fit together".into());
        }
        let tensors =
            SafeTensors::deserialize(weights).map_err(|error| format!("model.safetensors: {error}"))?;
        let weights = Weights { tensors, config };
        let table = |name, rows| weights.matrix(&format!("embeddings.{name}_embeddings"), rows, hidden);
        Ok(Self {
            words: table("word", weights.config.vocab_size)?,
            positions: table("position", weights.config.max_position_embeddings)?,
            token_types: table("token_type", weights.config.type_vocab_size)?,
            norm: weights.norm("embeddings")?,
            layers: (0..weights.config.num_hidden_layers)
                .map(|layer| weights.layer(layer))
                .collect::<Result<_, _>>()?,
            heads,
        })
    }

    pub(super) fn vocabulary_size(&self) -> usize {
        self.words.height()
    }

    pub(super) fn max_tokens(&self) -> usize {
        self.positions.height()
    }

    /// The texts go through as one matrix, so that each weight is fetched from memory once for all.
    pub(super) fn encode(&self, texts: &[Vec<usize>]) -> Vec<Vec<f32>> {
        let width = self.words.width;
        let words = texts.iter().flatten().flat_map(|&token| self.words.row(token));
        let positions = texts.iter().flat_map(|tokens| &self.positions.values[..tokens.len() * width]);
        let mut states = Matrix { values: words.copied().collect(), width };
        for row in states.rows_mut() {
            add(row, self.token_types.row(0));
        }
        states = self.norm.of_sum(states, &Matrix { values: positions.copied().collect(), width });
        let mut end = 0;
        let mut rows_of = |tokens: &Vec<usize>| {
            end += tokens.len();
            end - tokens.len()..end
        };
        let texts: Vec<_> = texts.iter().map(&mut rows_of).collect();
        for layer in &self.layers {
            states = layer.attended_norm.of_sum(layer.attend(&states, &texts, self.heads), &states);
            let mut wide = layer.widen.apply(&states);
            gelu(&mut wide.values);
            states = layer.norm.of_sum(layer.narrow.apply(&wide), &states);
        }
        let mean = |rows: Range<usize>| {
            let mut sum = vec![0.0; width];
            for row in rows.clone() {
                add(&mut sum, states.row(row));
            }
            sum.iter().map(|value| value / rows.len() as f32).collect()
        };
        texts.into_iter().map(mean).collect()
    }
}

impl Layer {
    /// `texts` are the rows of each, which attend to no others.
    fn attend(&self, states: &Matrix, texts: &[Range<usize>], heads: usize) -> Matrix {
        let [query, key, value] = [&self.query, &self.key, &self.value].map(|linear| linear.apply(states));
        let mut mixed = states.clone();
        let size = states.width / heads;
        for rows in texts {
            for first in (0..states.width).step_by(size) {
                let [query, key, value] =
                    [&query, &key, &value].map(|it| it.part(rows.clone(), first..first + size));
                let mut attention = query.times(key.transposed());
                softmax(&mut attention, (size as f32).sqrt().recip());
                let mut head = attention.view().times(value);
                for (row, part) in rows.clone().zip(head.rows_mut()) {
                    mixed.values[row * states.width + first..][..size].copy_from_slice(part);
                }
            }
        }
        self.attended.apply(&mixed)
    }
}

impl Norm {
    fn of_sum(&self, mut states: Matrix, other: &Matrix) -> Matrix {
        add(&mut states.values, &other.values);
        for row in states.rows_mut() {
            let mean = lanes::sum(row) / row.len() as f32;
            lanes::map(row, |x| x - mean);
            let scale = (lanes::sum_of_squares(row) / row.len() as f32 + self.epsilon).sqrt().recip();
            lanes::combine(row, &self.weight, |x, weight| x * scale * weight);
            add(row, &self.bias);
        }
        states
    }
}

struct Weights<'a> {
    tensors: SafeTensors<'a>,
    config: Config,
}

impl Weights<'_> {
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self
            .tensors
            .tensor(name)
            .ok()
            .filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let tensor =
            tensor.ok_or_else(|| format!("it has no {name} of 32-bit floats and the shape {shape:?}"))?;
        Ok(tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
    }

    fn matrix(&self, name: &str, height: usize, width: usize) -> Result<Matrix, String> {
        Ok(Matrix { values: self.tensor(&format!("{name}.weight"), &[height, width])?, width })
    }

    fn norm(&self, name: &str) -> Result<Norm, String> {
        let part = |part| self.tensor(&format!("{name}.LayerNorm.{part}"), &[self.config.hidden_size]);
        Ok(Norm { weight: part("weight")?, bias: part("bias")?, epsilon: self.config.layer_norm_eps })
    }

    fn layer(&self, number: usize) -> Result<Layer, String> {
        let hidden = self.config.hidden_size;
        let wide = self.config.intermediate_size;
        let name = |part| format!("encoder.layer.{number}.{part}");
        let linear = |part, outputs, inputs| -> Result<Linear, String> {
            let bias = self.tensor(&format!("{}.bias", name(part)), &[outputs])?;
            Ok(Linear::new(self.matrix(&name(part), outputs, inputs)?, bias))
        };
        Ok(Layer {
            query: linear("attention.self.query", hidden, hidden)?,
            key: linear("attention.self.key", hidden, hidden)?,
            value: linear("attention.self.value", hidden, hidden)?,
            attended: linear("attention.output.dense", hidden, hidden)?,
            attended_norm: self.norm(&name("attention.output"))?,
            widen: linear("intermediate.dense", wide, hidden)?,
            narrow: linear("output.dense", hidden, wide)?,
            norm: self.norm(&name("output"))?,
        })
    }
}
