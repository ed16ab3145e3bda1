GOAL ?= wooden pickaxe
PYTHON ?= python3
export GOAL

BIN := $(CURDIR)/.venv/bin
SIBLINGS := tools policy graphs evals
SIBLING_LINKS := $(addprefix rocket_agent/,$(SIBLINGS))

.PHONY: run test lint types links

run: .venv/installed
	"$(BIN)/rocket-agent" run "$$GOAL"

test: lint types
	"$(BIN)/rocket-agent" setup minestudio --client-only
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .

types: .venv/installed-dev | $(SIBLING_LINKS)
	"$(BIN)/mypy" --cache-dir build/mypy rocket_agent
	"$(BIN)/lint-imports" --no-cache --no-logo

# Editors and type checkers do not run the import hook that implements setuptools' package-dir. Symbolic links
# give them the installed layout. The path entry is .venv/src, since the repository root would expose `tools`.
links: .venv/pyvenv.cfg | $(SIBLING_LINKS)
	mkdir -p .venv/src
	ln -sfn ../../rocket_agent .venv/src/rocket_agent
	echo "$(CURDIR)/.venv/src" > "$$("$(BIN)/python" -c 'import site; print(site.getsitepackages()[0])')/rocket_agent_links.pth"

$(SIBLING_LINKS):
	ln -s ../$(@F) $@

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	"$(BIN)/python" -m pip install --editable .
	$(MAKE) --silent links
	touch $@

.venv/installed-dev: pyproject.toml .venv/pyvenv.cfg
	"$(BIN)/python" -m pip install --editable ".[dev,ray,studio,tensorboard,wandb]"
	$(MAKE) --silent links
	touch .venv/installed $@
