#!/bin/sh
# Makes FOLDER/swipl. Where SWI-Prolog is not installed it is unpacked there, which needs no privileges.
set -eu
folder=$1
mkdir -p "$folder"
cd "$folder"

if installed=$(command -v swipl); then
    ln -sf "$installed" swipl
elif command -v apt-get >/dev/null; then
    mkdir -p lists/partial cache
    apt="apt-get -q -o Dir::State::Lists=$folder/lists -o Dir::Cache=$folder/cache"
    $apt update
    $apt download $($apt install --simulate --reinstall --no-install-recommends swi-prolog-core | awk '/^Inst/ { print $2 }')
    for package in *.deb; do dpkg -x "$package" root; done
    rm -rf lists cache ./*.deb
    home=$folder/root/usr/lib/swi-prolog
    libraries=$(find "$folder/root" -name 'lib*.so*' -exec dirname {} + | sort -u | paste -sd:)
    printf '#!/bin/sh\nSWI_HOME_DIR="%s" LD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
        "$home" "$libraries" "$(find "$home/bin" -name swipl)" >swipl.new
    chmod +x swipl.new
    # The package leaves this to its installation, and nothing autoloads without it.
    ./swipl.new -q -g 'make_library_index(swi(library))' -t halt
    mv swipl.new swipl
else
    micromamba create -y -p "$folder/root" -c conda-forge swi-prolog
    ln -sf "$folder/root/bin/swipl" swipl
fi
