package markdown

// A syntax is as much of a language as its colours need.
type syntax struct {
	// keywords are separated by spaces. Each of quotes opens a string, and comment a comment, that ends with its line.
	keywords, quotes, comment string
	blocks                    []block
	// keys means that a name before a colon is a key.
	keys, anyCase, diff bool
}

// A block is a comment or string that may span lines.
type block struct {
	opener, closer string
	style          style
}

const (
	branches = "if else for while do switch case default break continue return true false "
	classes  = "class interface enum extends implements new this super try catch finally throw public private protected static import null void "
)

// syntaxOf returns the syntax that a fence names. One that is not known has no colours.
func syntaxOf(language string) syntax {
	slashes := func(keywords string, more ...block) syntax {
		return syntax{keywords: branches + keywords, quotes: `"'`, comment: "//", blocks: append(more, block{"/*", "*/", dim})}
	}
	hashes := func(keywords string, blocks ...block) syntax {
		return syntax{keywords: keywords, quotes: `"'`, comment: "#", blocks: blocks}
	}
	switch language {
	case "go", "golang":
		return slashes("package import func var const type struct interface map chan range go defer select goto fallthrough nil iota", block{"`", "`", green})
	case "js", "javascript", "jsx", "mjs", "ts", "typescript", "tsx":
		return slashes(classes+"function const let var async await export from of in as type typeof instanceof yield delete undefined", block{"`", "`", green})
	case "c", "h", "cpp", "c++", "cc", "hpp", "cs", "csharp", "c#", "java":
		return slashes(classes + "int long short char float double bool boolean unsigned const final struct union typedef sizeof auto var namespace using template virtual override package include define nullptr")
	case "kotlin", "kt", "swift", "scala", "dart", "php":
		return slashes(classes + "fun func def function val var let const final object struct package override when match guard in is as nil async await")
	case "rust", "rs":
		rust := slashes("fn let mut const static struct enum impl trait pub use mod match loop in as ref move async await dyn where self Self type unsafe crate")
		rust.quotes = `"`
		return rust
	case "python", "py", "python3":
		return hashes("def class return if elif else for while in not and or is import from as with try except finally raise pass break continue lambda yield async await assert del global match case None True False",
			block{`"""`, `"""`, green}, block{"'''", "'''", green})
	case "ruby", "rb":
		return hashes("def class module end if elsif else unless while until do return yield begin rescue ensure case when require self nil true false")
	case "sh", "bash", "zsh", "shell", "console":
		return hashes("if then elif else fi for while until do done case esac in function return exit export local set source")
	case "dockerfile", "docker":
		return hashes("FROM AS RUN CMD COPY ADD ENV ARG WORKDIR EXPOSE USER ENTRYPOINT LABEL VOLUME")
	case "yaml", "yml", "toml", "ini":
		return syntax{keywords: "true false null", quotes: `"'`, comment: "#", keys: true}
	case "json", "jsonc", "jsonl", "json5":
		return syntax{keywords: "true false null", quotes: `"`, comment: "//", keys: true}
	case "css", "scss":
		return syntax{keywords: "important media", quotes: `"'`, blocks: []block{{"/*", "*/", dim}}, keys: true}
	case "html", "xml", "svg":
		return syntax{blocks: []block{{"<!--", "-->", dim}, {"<", ">", blue}}}
	case "sql":
		return syntax{quotes: "'", comment: "--", blocks: []block{{"/*", "*/", dim}}, anyCase: true, keywords: "select from where insert into values update set delete create alter drop table index " +
			"join left right inner outer on group order by having limit as and or not null is in like distinct union with case when then else end primary key asc desc"}
	case "diff", "patch":
		return syntax{diff: true}
	}
	return syntax{}
}
