//! The rules on who may import whom, checked against the source.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{UseTree, visit::Visit};

/// Highest first. Each may import only those after it.
const LAYERS: [&str; 8] = [
    "front_ends",
    "agent",
    "tools",
    "app",
    "sight",
    "people",
    "engines",
    "base",
];

/// A module's path below the crate's root.
type Module = Vec<String>;

/// Collects every path in a file that leads into this crate. Test modules are left out.
struct Imports {
    module: Module,
    found: Vec<Module>,
}

impl Imports {
    fn add(&mut self, path: &[String]) {
        let parents = path.iter().take_while(|part| *part == "super").count();
        match path.split_first() {
            Some((first, rest)) if first == "crate" => self.found.push(rest.to_vec()),
            _ if parents > 0 => {
                let ancestor = &self.module[..self.module.len() - parents];
                self.found.push([ancestor, &path[parents..]].concat());
            }
            _ => {}
        }
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(&with(&name.ident)),
            UseTree::Rename(rename) => self.add(&with(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(prefix, it)),
        }
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&Vec::from_iter(
            path.segments.iter().map(|it| it.ident.to_string()),
        ));
        syn::visit::visit_path(self, path);
    }

    /// A macro's arguments are not parsed, so paths are looked for in their text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        for path in text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)) {
            self.add(&Vec::from_iter(path.split("::").map(str::to_owned)));
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            self.module.push(item.ident.to_string());
            syn::visit::visit_item_mod(self, item);
            self.module.pop();
        }
    }
}

/// Each import in the library, as the module that makes it and the path that it names.
fn imports() -> Vec<(Module, Module)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = LAYERS.map(|layer| (format!("src/{layer}"), layer));
    let mut all = Vec::new();
    for (folder, parent) in folders
        .into_iter()
        .chain([("commands".to_owned(), "front_ends/commands")])
    {
        let folder = root.join(folder);
        for file in walkdir::WalkDir::new(&folder) {
            let file = file.unwrap().into_path();
            if file.extension().is_none_or(|it| it != "rs") || file.ends_with("tests.rs") {
                continue;
            }
            let path = Path::new(parent).join(file.strip_prefix(&folder).unwrap());
            let parts = path.with_extension("");
            let parts = parts.iter().map(|part| part.to_str().unwrap().to_owned());
            let module: Module = parts.filter(|part| part != "mod").collect();
            let mut imports = Imports {
                module: module.clone(),
                found: Vec::new(),
            };
            imports.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
            let named = imports.found.into_iter().filter(|path| !path.is_empty());
            all.extend(named.map(|path| (module.clone(), path)));
        }
    }
    assert!(all.len() > 1000, "the source was not read");
    all
}

#[track_caller]
fn assert_none(is_forbidden: impl Fn(&Module, &Module) -> bool) {
    let forbidden = imports()
        .into_iter()
        .filter(|(from, to)| is_forbidden(from, to));
    let forbidden =
        forbidden.map(|(from, to)| format!("{} imports {}", from.join("::"), to.join("::")));
    assert_eq!(Vec::from_iter(forbidden), [""; 0]);
}

#[test]
fn everything_in_src_is_a_layer_or_an_entry_point() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let is_known = LAYERS
            .iter()
            .chain(&["bin", "lib.rs"])
            .any(|it| *it == name);
        assert!(
            is_known || name.starts_with('.'),
            "src/{name} is in no layer"
        );
    }
}

#[test]
fn no_folder_imports_one_above_it() {
    let depth = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]);
    assert_none(|from, to| depth(to) < depth(from));
}

#[test]
fn only_front_ends_make_the_owner_proof() {
    assert_none(|from, to| from[0] != "front_ends" && to.iter().any(|part| part == "identity"));
}

#[test]
fn only_discord_and_its_commands_know_serenity() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in walkdir::WalkDir::new(&source) {
        let file = file.unwrap().into_path();
        let text = fs::read_to_string(&file).unwrap_or_default();
        let is_allowed = file.starts_with(source.join("front_ends/discord"));
        assert!(is_allowed || !text.contains("serenity::"), "{file:?}");
    }
}

/// The agent and the tools are each one module, whose files may refer to each other.
#[test]
fn the_modules_of_a_folder_form_no_cycle() {
    let mut edges: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (from, to) in imports() {
        if let ([layer, from, ..], [other, to, ..]) = (&from[..], &to[..])
            && layer == other
            && from != to
            && !["agent", "tools"].contains(&layer.as_str())
        {
            edges
                .entry(format!("{layer}::{from}"))
                .or_default()
                .insert(format!("{layer}::{to}"));
        }
    }
    // Removing the modules that import none of the rest leaves only the cycles and their users.
    let is_leaf =
        |edges: &BTreeMap<_, _>, to: &BTreeSet<_>| to.iter().all(|it| !edges.contains_key(it));
    while let Some(leaf) = edges.iter().find(|(_, to)| is_leaf(&edges, to)) {
        edges.remove(&leaf.0.clone());
    }
    assert_eq!(edges, BTreeMap::new());
}
