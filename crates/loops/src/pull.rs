//! An array that is not stored: an expression that gives any element from strided views of stored ones.

use crate::code::{Address, BufferId, Var};
use ir::ops::row_major_strides;
use ir::{Element, Op};
use runtime::Dims;
use smallvec::SmallVec;
use syntax::Span;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct View {
    pub at: Address,
    /// In elements.
    pub strides: Dims,
    pub element: Element,
}

impl View {
    pub fn dense(at: Address, dims: &[usize], element: Element) -> View {
        View { at, strides: row_major_strides(dims), element }
    }

    pub fn is_dense(&self, dims: &[usize]) -> bool {
        dims.iter()
            .zip(&self.strides)
            .zip(row_major_strides(dims))
            .all(|((&dim, &stride), dense)| dim == 1 || stride == dense)
    }

    /// The bytes from one element to the next along an axis.
    pub fn step(&self, axis: usize) -> usize {
        self.strides[axis] * self.element.storage().size()
    }

    /// The element at a row-major position.
    pub fn address(&self, dims: &[usize], mut position: usize) -> Address {
        (0..dims.len()).rev().fold(self.at, |at, axis| {
            let index = position % dims[axis];
            position /= dims[axis];
            at.plus(index * self.step(axis))
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Scalar(Var),
    View(View),
    /// The operands are earlier nodes.
    Apply {
        op: Op,
        args: SmallVec<[usize; 3]>,
        element: Element,
        span: Span,
        /// Its checks are proved to pass.
        is_infallible: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Pull {
    pub dims: Dims,
    /// The last is the result.
    pub nodes: Vec<Node>,
}

impl Pull {
    pub fn leaf(dims: &[usize], node: Node) -> Pull {
        Pull { dims: dims.into(), nodes: vec![node] }
    }

    pub fn apply(op: &Op, operands: Vec<Pull>, dims: &[usize], element: Element, span: Span) -> Pull {
        let (mut pull, args) = Pull::merged(operands, dims);
        pull.nodes.push(Node::Apply { op: op.clone(), args, element, span, is_infallible: false });
        pull
    }

    /// The nodes of several expressions, each once, and which of them is each expression's result.
    pub fn merged(operands: Vec<Pull>, dims: &[usize]) -> (Pull, SmallVec<[usize; 3]>) {
        let (mut nodes, mut roots) = (Vec::new(), SmallVec::new());
        for operand in operands {
            let mut places = Vec::<usize>::new();
            for mut node in operand.nodes {
                if let Node::Apply { args, .. } = &mut node {
                    args.iter_mut().for_each(|arg| *arg = places[*arg]);
                }
                places.push(nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
                    nodes.push(node);
                    nodes.len() - 1
                }));
            }
            roots.extend(places.pop());
        }
        (Pull { dims: dims.into(), nodes }, roots)
    }

    /// Marks the last operation.
    pub fn infallible_if(mut self, is_proved: bool) -> Pull {
        if let Some(Node::Apply { is_infallible, .. }) = self.nodes.last_mut() {
            *is_infallible = is_proved;
        }
        self
    }

    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.nodes.iter().filter_map(|node| if let Node::View(view) = node { Some(view) } else { None })
    }

    pub fn views_mut(&mut self) -> impl Iterator<Item = &mut View> {
        self.nodes.iter_mut().filter_map(|node| if let Node::View(view) = node { Some(view) } else { None })
    }

    pub fn as_view(&self) -> Option<&View> {
        if let [Node::View(view)] = &self.nodes[..] { Some(view) } else { None }
    }

    /// Where the elements lie, if they lie in order.
    pub fn as_dense(&self) -> Option<Address> {
        self.as_view().filter(|view| view.is_dense(&self.dims)).map(|view| view.at)
    }

    pub fn reads(&self, buffer: BufferId) -> bool {
        self.views().any(|view| view.at.buffer == buffer)
    }

    /// Whether storing each element to `target` as it is computed leaves the later ones as they were.
    pub fn can_overwrite(&self, target: &View) -> bool {
        self.views().all(|view| view.at.buffer != target.at.buffer || view == target)
    }
}
