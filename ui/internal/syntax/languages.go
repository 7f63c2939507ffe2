package syntax

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// languageOf returns nil for a file in no known language.
func languageOf(name, firstLine string) *language {
	name = strings.ToLower(path.Base(name))
	stem, _, _ := strings.Cut(name, ".")
	keys := []string{"/" + name, path.Ext(name), "/" + stem + ".*"}
	if command, isScript := strings.CutPrefix(firstLine, "#!"); isScript {
		for word := range strings.FieldsSeq(command) {
			keys = append(keys, "!"+strings.TrimRight(path.Base(word), "0123456789."))
		}
	}
	for _, key := range keys {
		if found := languages()[key]; found != nil {
			return found
		}
	}
	return nil
}

// languages is keyed by ".extension", "/name", "/name.*" and "!interpreter", in lower case.
var languages = sync.OnceValue(func() table {
	t := table{}
	t.addBraced()
	t.addScripts()
	t.addData()
	t.addMarkup()
	return t
})

type table map[string]*language

// A vocabulary has words with spaces between them.
type vocabulary struct{ keywords, types, constants string }

func (t table) add(keys string, known vocabulary, regions []region, patterns ...pattern) *language {
	l := &language{regions: regions, patterns: patterns, words: map[string]Role{}}
	for role, words := range map[Role]string{Keyword: known.keywords, Type: known.types, Constant: known.constants} {
		for word := range strings.FieldsSeq(words) {
			l.words[word] = role
		}
	}
	for key := range strings.FieldsSeq(keys) {
		t[key] = l
	}
	return l
}

func token(starts, expression string, role Role) pattern {
	return pattern{starts: starts, match: regexp.MustCompile(`^(?:` + expression + `)`), role: role}
}

func (p pattern) following(after string) pattern {
	p.after = after
	return p
}

func lineComment(open string) region { return region{open: open, role: Comment} }

func blockComment(open, end string) region {
	return region{open: open, close: end, role: Comment, raw: true, long: true}
}

func quoted(mark string) region { return region{open: mark, close: mark, role: String} }

func longString(mark string) region { return region{open: mark, close: mark, role: String, long: true} }

func (r region) withoutEscapes() region {
	r.raw = true
	return r
}

func (r region) startingAWord() region {
	r.spaced = true
	return r
}

// slashed returns C's comments and double quotes, after the regions that begin as those do.
func slashed(first ...region) []region {
	return slices.Concat(first, []region{lineComment("//"), blockComment("/*", "*/"), quoted(`"`)})
}

// hashed returns comments with # and both kinds of quotes, after the regions that begin as those do.
func hashed(first ...region) []region {
	return slices.Concat(first, []region{lineComment("#").startingAWord(), quoted(`"`), quoted("'")})
}

func (t table) addBraced() {
	const flow = "if else for while do switch case default break continue return "
	const classes = flow + "class enum new this try catch finally throw public private protected static "
	const truth = "true false null"
	character, annotation := token("'", `'(?:\\.[^']{0,8}|[^\\'])'`, String), token("@", `@[\w.]+`, Name)
	directive, triple := token("#", `#\s*[a-z]+`, Keyword).following("\n"), longString(`"""`)

	t.add(".go /go.mod /go.work", vocabulary{
		"if else for switch case default break continue return chan const defer fallthrough func go goto import interface map " +
			"package range select struct type var",
		"any bool byte comparable error float32 float64 int int8 int16 int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr",
		"true false nil iota",
	}, slashed(longString("`").withoutEscapes()), character)
	t.add(".js .jsx .mjs .cjs .ts .tsx .mts .cts !node !deno !bun", vocabulary{
		classes + "abstract as async await const declare delete export extends from function implements import in instanceof " +
			"interface keyof let namespace of readonly satisfies super type typeof var void yield",
		"any bigint boolean never number string symbol unknown", truth + " undefined NaN Infinity",
	}, slashed(longString("`"), quoted("'")), annotation,
		token("/", `/(?:\\.|\[(?:\\.|[^\]])*\]|[^*/\\\[>])(?:\\.|\[(?:\\.|[^\]])*\]|[^/\\\[])*/[a-z]*`, String).following("\n(=,:[!&|?"))
	t.add(".rs", vocabulary{
		"if else for while loop match break continue return as async await const crate dyn enum extern fn impl in let mod move " +
			"mut pub ref self static struct super trait type unsafe use where",
		"bool char f32 f64 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 u128 usize Self String Vec Option Result Box", "true false None",
	}, slashed(region{open: `r#"`, close: `"#`, role: String, raw: true, long: true}), character,
		token("'", `'\w+`, Type), token("#", `#!?\[\w+`, Name))
	t.add(".c .h .cc .cpp .cxx .hh .hpp .hxx .m .mm .cu .ino", vocabulary{
		classes + "auto const constexpr delete explicit extern friend goto inline namespace noexcept operator override sizeof " +
			"struct template typedef typename union using virtual volatile",
		"bool char double float int long short signed size_t unsigned void int32_t int64_t uint8_t uint16_t uint32_t uint64_t",
		"true false NULL nullptr",
	}, slashed(), character, directive, token("<", `<[\w/]+\.h\w*>`, String))
	t.add(".java .groovy .gradle /jenkinsfile .dart", vocabulary{
		classes + "abstract assert async await const def extends final implements import instanceof interface package record " +
			"sealed super synchronized throws var volatile yield",
		"bool boolean byte char double float int long short void String", truth,
	}, slashed(triple, quoted("'")), annotation)
	t.add(".cs", vocabulary{
		classes + "abstract as async await base const delegate event foreach get in init interface internal is lock namespace " +
			"out override partial readonly record ref sealed set struct typeof using var virtual where yield",
		"bool byte char decimal double float int long object short string uint ulong void", truth,
	}, slashed(triple), character, directive)
	t.add(".kt .kts .scala .sbt", vocabulary{
		classes + "abstract as by companion data def extends fun given implicit import in interface internal is lateinit lazy " +
			"match object open override package sealed super suspend trait type val var when with yield",
		"Any Boolean Double Float Int Long String Unit", truth,
	}, slashed(triple.withoutEscapes()), character, annotation)
	t.add(".swift", vocabulary{
		classes + "actor as async await defer extension fileprivate final func guard import in init inout is let mutating " +
			"override protocol repeat self some struct super throws typealias var weak where",
		"Any Bool Double Float Int String Void", "true false nil",
	}, slashed(triple), annotation, directive)
	t.add(".zig", vocabulary{
		"if else for while switch break continue return and catch comptime const defer enum errdefer error export extern fn " +
			"inline or orelse pub struct test try union unreachable var",
		"anytype bool f32 f64 i32 i64 type u8 u16 u32 u64 usize void", truth + " undefined",
	}, []region{lineComment("//"), quoted(`"`), {open: `\\`, role: String}}, character, annotation)
	t.add(".php !php", vocabulary{
		classes + "abstract as const echo elseif extends final fn foreach function implements include instanceof interface " +
			"match namespace readonly require require_once trait use yield",
		"array bool float int mixed string void", truth,
	}, slashed(lineComment("# "), quoted("'")), token("$", `\$\w+`, Type))
	t.add(".proto", vocabulary{
		"enum import map message oneof option optional package repeated reserved returns rpc service stream syntax",
		"bool bytes double float int32 int64 string uint32 uint64", "true false",
	}, slashed())
}

func (t table) addScripts() {
	variable := token("$", `\$(?:\w+|\{[^}]*\}|[#?@*!$])`, Type)
	symbol := token(":", `:[a-z_]\w*[?!]?`, Constant).following("\n(,[=>")
	shell := []region{lineComment("#").startingAWord(), quoted(`"`), quoted("'").withoutEscapes()}
	// Without this, the words in --for-each or in a path would count.
	argument := token("-/", `[-/][-\w/.]*`, Plain)

	t.add(".py .pyi .pyw .bzl .bazel !python", vocabulary{
		"and as assert async await break class continue def del elif else except finally for from global if import in is " +
			"lambda nonlocal not or pass raise return try while with yield",
		"bool bytes dict float int list set str tuple self cls", "True False None",
	}, hashed(longString(`"""`), longString("'''"), lineComment("#")), token("@", `@[\w.]+`, Name).following("\n"))
	t.add(".rb .rake .gemspec /gemfile /rakefile !ruby", vocabulary{
		"and begin break case class def do else elsif end ensure for if in module next not or private raise require rescue " +
			"return self super then unless until when while yield", "", "true false nil",
	}, hashed(), symbol, token("@", `@@?\w+`, Type))
	t.add(".ex .exs", vocabulary{
		"after alias and case catch cond def defmacro defmodule defp defstruct do else end fn for if import in not or raise " +
			"receive require rescue try unless use when with", "", "true false nil",
	}, hashed(longString(`"""`)), symbol, token("@", `@\w+`, Name))
	t.add(".sh .bash .zsh .ksh .fish /.bashrc /.zshrc /.profile /.bash_profile !sh !bash !zsh !dash !ksh !fish", vocabulary{
		"break case continue declare do done elif else esac eval exec exit export fi for function if in local readonly return " +
			"set shift source then trap unset until while", "", "true false",
	}, shell, variable, argument, token(`\`, `\\.`, Plain))
	t.add(".pl .pm !perl", vocabulary{
		"and else elsif eq for foreach if last local my ne next not or our package return sub unless until use while", "", "undef",
	}, hashed(), token("$@", `[$@]#?\w+`, Type))
	t.add(".lua !lua", vocabulary{
		"and break do else elseif end for function goto if in local not or repeat return then until while", "", "true false nil",
	}, []region{blockComment("--[[", "]]"), lineComment("--"), quoted(`"`), quoted("'")})
	t.add(".r !rscript", vocabulary{"break else for function if in next repeat return while", "", "TRUE FALSE NULL NA Inf"}, hashed())
	t.add(".hs .elm", vocabulary{
		"case class data deriving do else if import in instance let module newtype of qualified then type where", "", "True False",
	}, []region{blockComment("{-", "-}"), lineComment("--"), quoted(`"`)})
	t.add(".sql", vocabulary{
		"add all alter and as asc begin between by case check column commit constraint create cross default delete desc " +
			"distinct drop else end exists foreign from group having if in index inner insert into is join key left like limit " +
			"not offset on or order outer primary references returning right select set table then trigger union unique update " +
			"using values view when where with",
		"bigint blob boolean char date decimal int integer jsonb numeric real serial text timestamp uuid varchar", "true false null",
	}, []region{lineComment("--"), blockComment("/*", "*/"), quoted("'").withoutEscapes()}).anyCase = true
	t.add("/makefile.* /gnumakefile /justfile .mk .cmake /cmakelists.txt", vocabulary{
		keywords: "define else endef endif export ifdef ifeq ifndef ifneq include",
	}, shell, token("$", `\$(?:\([\w.-]+\)|\{\w+\}|[@<^*])`, Type), token("", `([\w.%/-]+):(?:[^=]|$)`, Name).following("\n"), argument)
	t.add("/dockerfile.* /containerfile.* .dockerfile", vocabulary{
		keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL ONBUILD RUN SHELL STOPSIGNAL USER VOLUME WORKDIR",
	}, shell, variable, argument)
}

func (t table) addData() {
	truth := vocabulary{constants: "true false null"}
	setting := token("", `([\w.-]+)\s*=`, Name).following("\n{,")
	section := token("[", `\[+[^\[\],]+\]+\s*$`, Keyword).following("\n")

	t.add(".json .jsonc .json5 .jsonl .ipynb .webmanifest", truth, slashed(), token(`"`, `("(?:\\.|[^"\\])*")\s*:`, Name))
	t.add(".yaml .yml", truth,
		[]region{lineComment("#").startingAWord(), quoted(`"`).startingAWord(), quoted("'").withoutEscapes().startingAWord()},
		token("", `(\w[\w./-]*):(?:\s|$)`, Name).following("\n-{,"), token("&*", `[&*]\w[\w-]*`, Type).following(":-"))
	t.add(".toml /cargo.lock /uv.lock /poetry.lock", truth,
		hashed(longString(`"""`), longString("'''").withoutEscapes(), quoted("'").withoutEscapes()), section, setting)
	t.add(".ini .cfg .conf .properties .service /.editorconfig /.gitconfig /.gitignore /.dockerignore /requirements.txt", truth,
		[]region{lineComment("#").startingAWord(), quoted(`"`)}, token(";", ";.*", Comment).following("\n"), section, setting)
	t.add(".tf .tfvars .hcl", vocabulary{
		"data for if in locals module output provider resource terraform variable", "", truth.constants,
	}, slashed(lineComment("#")), setting)
	t.add(".graphql .gql", vocabulary{
		"enum extend fragment implements input interface mutation on query scalar schema subscription type union",
		"Boolean Float ID Int String", truth.constants,
	}, []region{longString(`"""`), lineComment("#"), quoted(`"`)}, token("$", `\$\w+`, Type))
}

// addMarkup comes last, since a page holds scripts.
func (t table) addMarkup() {
	css := t.add(".css .scss .sass .less", vocabulary{}, slashed(quoted("'")),
		token("u", `(url)\([^)"']*\)`, Name), token(":", `://`, Plain), token("@!", `[@!][\w-]+`, Keyword), token("$", `\$[\w-]+`, Type),
		token("#", `#[0-9a-fA-F]{3,8}\b`, Constant), token("", `([\w-]+):(?:\s|[^{]*;)`, Name).following("\n{;("),
		token(".#", `[.#][a-zA-Z][\w-]*`, Type))
	embedded := func(tag string, inner *language) region {
		return region{open: "<" + tag, close: "</" + tag, role: Keyword, raw: true, long: true, inner: inner}
	}
	t.add(".html .htm .xml .svg .xsl .plist .csproj .vue .svelte .astro .erb .hbs", vocabulary{},
		[]region{blockComment("<!--", "-->"), embedded("script", t[".js"]), embedded("style", css)},
		token(`"'`, `"[^"]*"|'[^']*'`, String).following("="), token("&", `&#?\w+;`, Constant),
		token("", `([\w:@-]+)=["'{]`, Name), token("", `[\w:.-]+`, Keyword).following("<"), token("/", `/[\w:.-]+`, Keyword).following("<"),
	).prose = true
	t.add(".md .markdown .mdx", vocabulary{},
		[]region{blockComment("<!--", "-->"), longString("```").withoutEscapes(), quoted("`").withoutEscapes()},
		token("#", `#{1,6} .*`, Keyword).following("\n"), token(">", `>.*`, Comment).following("\n"),
		token("-*+0123456789", `([-*+]|\d+\.) `, Constant).following("\n"), token("(", `\([^)\s]+\)`, Name).following("]"),
		token("*", `\*\*[^*]+\*\*`, Type),
	).prose = true
}
