package panel

import "testing"

func TestAPaneIsNamedForWhatItDoes(t *testing.T) {
	for want, lines := range map[string][]string{
		"dev": {
			"npm run dev", "pnpm dev", "yarn dev --port 80", "bun run dev", "make -j 4 dev", "just dev", "./scripts/dev.sh", "deno task dev",
			"PORT=80 npm run dev", `A="b c" env D='e; f' npm run dev`, "cd web&&npm run dev", "npm ci; npm run dev;", "make -C web dev",
			"pnpm --filter web dev", "npm run dev 2>&1 | tee log", "npm run dev || echo failed", "bash -c 'npm run dev'", "  npm\trun  dev &",
		},
		"watch":      {"npm run watch", "cargo watch -x test", "cargo +nightly watch"},
		"test-watch": {"npm run test:watch"},
		"test":       {"npm test", "go test ./...", "timeout 60 make test V=1"},
		"vite":       {"npx -y vite@latest preview", "pnpm dlx vite", "node_modules/.bin/vite"},
		"pytest":     {"uv run pytest -x", "python3.12 -m pytest", "uv run --with mock python -m pytest", "/usr/bin/python3 -m pytest"},
		"server":     {"go run ./cmd/server", "node server.js", "cargo run --bin server", `python "my app/server.py"`},
		"go":         {"go run .", "go run . > log"},
		"make":       {"make", "cd web && make", "make | less"},
		"python3":    {"python3"},
		"tail":       {"tail -f log/dev.log"},
		"開発":         {"npm run 開発"},
		"shell":      {"", "A=b", `"`, "&&", "..."},
	} {
		for _, line := range lines {
			if got := paneNameFor(line); got != want {
				t.Errorf("%q is named %s, want %s", line, got, want)
			}
		}
	}
}
