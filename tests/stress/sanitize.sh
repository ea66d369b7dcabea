#!/usr/bin/env bash
# sanitize.sh address|thread BUILD [CTEST-OPTION...]: runs tests on a build with that sanitizer.
# Any process that it finds fault with leaves a log, whether or not its test looks at the status.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
kind=$1 build=$(realpath "$2")
shift 2
logs=$build/sanitizer-logs
rm -rf "$logs"
mkdir "$logs"

# Programs that are not ours leak, so only faultline's own options turn that check on.
export ASAN_OPTIONS="log_path='$logs/asan':handle_sigill=1:verify_asan_link_order=0:detect_leaks=0"
ASAN_OPTIONS+=":suppressions='$here/sanitizers/address.supp'"
ASAN_OPTIONS+=":allocator_may_return_null=1:include_if_exists='$here/sanitizers/%b.options'"
export LSAN_OPTIONS="suppressions='$here/sanitizers/leak.supp':print_suppressions=0"
export TSAN_OPTIONS="log_path='$logs/tsan':suppressions='$here/sanitizers/thread.supp':die_after_fork=0"
if [[ $kind == address ]]; then FL_SANITIZER=$(cc -print-file-name=libasan.so); fi
export FL_SANITIZER FL_KILLS=20 VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1

status=0
ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" "$@" || status=$?
grep -h '\.\.\. skipped' "$build/Testing/Temporary/LastTest.log" || true
for log in "$logs"/*; do
    [[ -e $log ]] && cat "$log" && status=1
done
exit "$status"
