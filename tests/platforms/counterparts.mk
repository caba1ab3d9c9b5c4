# What `make platforms` runs on. It needs root on Debian 12 (x86-64), and micromamba.
# Each part is kept under build/platforms until its sources change, or you delete it.
HERE := build/platforms
DEBIAN := binutils-mingw-w64-x86-64 buildah crun debootstrap default-jre-headless git maven \
	postgresql wine wine64
IMAGE_EXTRAS := $(shell grep -o '"\.\[.*\]"' deploy/Dockerfile)
EDGE_EXTRAS := --extra mqtt --extra ni --extra opcua
TEST_TOOLS := hypothesis lxml playwright pytest pytest-timeout xlsxwriter
BUILDAH := buildah --storage-driver vfs --root $(abspath $(HERE)/image/store) \
	--runroot $(abspath $(HERE)/image/run)

.PHONY: counterparts debian
.DELETE_ON_ERROR:

counterparts: $(addprefix $(HERE)/,tools/.done wheels/.done image/.done windows/.done)

debian: export DEBIAN_FRONTEND := noninteractive
debian:
	dpkg --status $(DEBIAN) >/dev/null 2>&1 || { apt-get update -qq && \
		apt-get install -y -qq --no-install-recommends --no-upgrade $(DEBIAN); }

$(HERE)/tools/.done:
	micromamba create -q -y -p $(abspath $(@D)) -c conda-forge minio-server uv
	touch $@

# The image and the fresh installs are made from these, with no network.
$(HERE)/wheels/.done: pyproject.toml constraints.txt deploy/Dockerfile
	$(BIN)/python -m pip download --quiet --dest $(@D) --constraint constraints.txt \
		$(IMAGE_EXTRAS) hatchling
	touch $@

# Stands in for the Dockerfile's base, which only an image registry has.
$(HERE)/base/.done: | debian
	rm -rf $(@D)
	debootstrap --variant=minbase --include=python3-venv,python-is-python3 bookworm $(@D) >/dev/null
	rm $(@D)/var/cache/apt/archives/*.deb
	printf '[global]\nno-index = true\nfind-links = /wheels\n' > $(@D)/etc/pip.conf
	touch $@

$(HERE)/image/.done: $(HERE)/base/.done $(HERE)/wheels/.done .dockerignore \
		$(shell git ls-files services shared)
	rm -rf $(@D)
	$(BUILDAH) from --name base scratch
	$(BUILDAH) add --quiet base $(HERE)/base /
	$(BUILDAH) config --env PATH=/usr/sbin:/usr/bin base
	$(BUILDAH) commit --quiet --rm base localhost/stand-in
	$(BUILDAH) bud --quiet --isolation chroot --pull-never --from localhost/stand-in \
		--volume $(abspath $(HERE)/wheels):/wheels:ro --tag localhost/edgelife --file deploy/Dockerfile .
	touch $@

$(HERE)/windows/python.exe:
	micromamba create -q -y -p $(abspath $(@D)) --platform win-64 -c conda-forge python=3.11

# Wine 8 lacks this library, where code written in Rust gets its random numbers.
$(HERE)/windows/bcryptprimitives.dll: | debian $(HERE)/windows/python.exe
	printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > $(@:.dll=.def)
	x86_64-w64-mingw32-ld --shared --entry 0 -o $@ $(@:.dll=.def)

$(HERE)/windows/.done: pyproject.toml constraints.txt \
		| $(HERE)/tools/.done $(HERE)/windows/bcryptprimitives.dll
	$(HERE)/tools/bin/uv pip install --quiet --python $(BIN)/python --only-binary :all: \
		--python-platform x86_64-pc-windows-msvc --target $(@D)/Lib/site-packages \
		--constraint constraints.txt --requirement pyproject.toml $(EDGE_EXTRAS) $(TEST_TOOLS)
	touch $@
