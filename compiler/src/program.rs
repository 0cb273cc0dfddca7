//! The typed form: what the checker makes once from the sources, and the expander runs for each use.
//!
//! Nothing is recursive, so each declaration has one [`Slot`] for its current value.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use dscc_model::{
    BinaryOp, Builtin, Function, Property, Script, Source, TriggerKind, Type, UnaryOp, Value, dsc,
};

use crate::Location;

pub type Slot = usize;

#[derive(Default)]
pub struct Program {
    pub slots: usize,
    /// The top-level values and resource types of all files, each after those that it uses.
    pub globals: Vec<Statement>,
    pub components: Vec<Component>,
    pub configurations: Vec<Configuration>,
    /// The `azure` and `assignment` blocks, with the `for` and `if` around them.
    pub deployment: Vec<Statement>,
    /// The names of the `param`s, and of the `policy param`s.
    pub parameters: Vec<String>,
    pub policy_parameters: Vec<String>,
    /// Some top-level item could not be read, so anything may have been declared.
    pub is_incomplete: bool,
}

pub struct Component {
    /// Leads to a component that contains itself.
    pub is_endless: bool,
    /// The slot and name of each property, in the order of their declarations.
    pub properties: Vec<(Slot, Rc<str>)>,
    /// Starts by filling in defaults.
    pub body: Vec<Statement>,
}

pub struct Configuration {
    pub name: String,
    pub at: Location,
    pub description: Option<String>,
    /// `platform` and `version`.
    pub settings: Arguments,
    pub window: Option<Node>,
    pub body: Vec<Statement>,
}

pub enum Statement {
    Let(Binding, Node),
    LetReferences(Slot, References),
    Function(Slot, Rc<Routine>),
    Param(Box<Param>),
    /// Gives a component's property its default if it was left out.
    Default(Binding, Node),
    ResourceType(Box<ResourceType>),
    Instance(Box<Instance>),
    Waive(Box<Waive>),
    For(Box<Each>, Vec<Statement>),
    /// `else` is a last branch whose condition is true.
    If(Vec<(Node, Vec<Statement>)>),
    Azure(Location, Arguments),
    Assignment(Box<Assignment>),
    /// Something that may have made instances or waivers, but has an error.
    Broken,
}

#[derive(Clone)]
pub struct Binding {
    pub slot: Slot,
    pub name: Rc<str>,
    pub at: Location,
}

pub struct Param {
    pub binding: Binding,
    pub is_policy: bool,
    /// Whether a configuration uses it, and not only the Azure blocks.
    pub is_for_configurations: bool,
    pub ty: Type,
    pub default: Option<Node>,
    pub description: Option<String>,
}

/// A `resource` declaration, whose defaults and timeout are still to be computed.
pub struct ResourceType {
    /// Its name is unique in the project.
    pub binding: Binding,
    pub lets: Vec<Statement>,
    pub properties: Vec<(Property, Option<Node>)>,
    pub get: Option<Script>,
    pub test: Option<Script>,
    pub set: Option<Script>,
    pub timeout: Option<Node>,
    pub user: Option<ScriptUser>,
}

pub enum ScriptUser {
    Named(Node),
    Property(String),
}

#[derive(Clone, Default)]
pub enum InstanceOf {
    Builtin(&'static Builtin),
    Script(Slot),
    Imported(Arc<dsc::ResourceType>),
    Component(usize),
    /// The type has an error.
    #[default]
    Unknown,
}

/// What a body sets.
pub struct Arguments {
    pub lets: Vec<Statement>,
    pub values: Vec<Argument>,
    /// It has an error, or lacks something that is required.
    pub is_broken: bool,
}

pub struct Argument {
    /// The position of the property among those declared.
    pub property: usize,
    /// From its name to the end of its value.
    pub at: Location,
    pub value: Node,
    /// It may be null where the property cannot be, and then counts as left out.
    pub falls_back: bool,
}

pub struct Instance {
    pub of: InstanceOf,
    pub type_at: Location,
    pub name: String,
    pub at: Location,
    pub key: Option<Node>,
    pub title: Option<String>,
    pub controls: Option<Node>,
    pub audit_only: Option<Node>,
    pub window: Option<Node>,
    pub arguments: Arguments,
    /// `None` is `depends_on`.
    pub references: Vec<(Option<TriggerKind>, References)>,
}

pub struct Waive {
    pub target: Reference,
    pub when: Option<Node>,
    /// `reason` and `until`.
    pub arguments: Arguments,
}

pub struct Assignment {
    pub name: String,
    pub at: Location,
    pub key: Option<Node>,
    pub description: Option<String>,
    pub package: Option<Package>,
    pub parameters: Option<Node>,
    /// Where those two are set.
    pub places: Vec<(String, Location)>,
    pub arguments: Arguments,
}

/// The `configuration` of an assignment.
pub enum Package {
    Configuration(usize),
    /// The path in `file(…)`.
    Released(Node),
    If(Node, Box<[Package; 2]>),
}

pub struct Each {
    pub key: Option<Binding>,
    pub value: Binding,
    pub source: Node,
    pub is_map: bool,
}

/// An expression that names instances.
pub enum References {
    One(Reference),
    All(Vec<References>),
    Let(Slot, Location),
    If(Node, Box<[References; 2]>),
    For(Box<Each>, Option<Node>, Box<References>),
    Broken,
}

/// `name`, `name[key]`, `name.child[key]`…
pub struct Reference {
    pub steps: Vec<(String, Option<Node>)>,
    pub at: Location,
}

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub at: Location,
}

#[derive(Clone)]
pub enum Op {
    Value(Value),
    Slot(Slot),
    Actual,
    Read(Source, Option<Box<Node>>),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    Text(Vec<Node>),
    Unary(UnaryOp, Box<Node>),
    Binary(BinaryOp, Box<[Node; 2]>),
    If(Box<[Node; 3]>),
    Index(Box<[Node; 2]>),
    Field(Box<Node>, String),
    For(Rc<Comprehension>),
    Call(Function, Vec<Node>),
    /// Calls the `fn` in this slot, which is one of the program's also inside a template.
    Invoke(Slot, Vec<Node>),
    Conform(Type, Box<Node>),
    File(Box<Node>),
    Tree(Box<Node>),
    /// A data file whose path is computed.
    Data(Box<Node>, Type),
    Template(Rc<TemplateCall>),
    Broken,
}

pub struct Comprehension {
    pub each: Each,
    pub filter: Option<Node>,
    pub body: Node,
}

/// What a `fn` does.
pub struct Routine {
    pub inputs: Vec<Binding>,
    pub body: Node,
}

/// How a `fn` is called.
#[derive(PartialEq, Eq, Hash)]
pub struct Callable {
    pub slot: Slot,
    pub inputs: Vec<Type>,
    pub result: Type,
    /// Such as `address(name: string): string`.
    pub usage: String,
}

/// What a template is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TemplateInputs {
    pub variables: Arc<BTreeMap<String, Type>>,
    pub functions: BTreeMap<String, Rc<Callable>>,
}

pub struct TemplateCall {
    pub path: Node,
    pub variables: Node,
    pub inputs: TemplateInputs,
}

/// A template, checked for one set of variables. Its slots are its own, and the variables have the first ones.
pub struct Template {
    pub slots: usize,
    pub text: Node,
    /// The variables that it never reads. Empty when it has an error, which may hide a use.
    pub unused: BTreeSet<String>,
}

impl Node {
    pub fn value(&self) -> Option<&Value> {
        if let Op::Value(value) = &self.op { Some(value) } else { None }
    }
}
