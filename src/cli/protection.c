#include "cli/protection.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/tool.h"

#define ALLOW_VARIABLES "com.apple.security.cs.allow-dyld-environment-variables"
#define ALLOW_LIBRARIES "com.apple.security.cs.disable-library-validation"

/* Flags of a code signature, from the kernel's cs_blobs.h. */
enum { RESTRICTED = 0x800, LIBRARY_VALIDATION = 0x2000, HARDENED_RUNTIME = 0x10000 };

static bool is_program(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static bool locate(const char *command, char path[PATH_MAX]) {
    if (strchr(command, '/'))
        return is_program(command) && realpath(command, path);
    const char *list = getenv("PATH");
    for (list = list ? list : "/usr/bin:/bin";; list++) {
        char candidate[PATH_MAX];
        int length = (int)strcspn(list, ":");
        snprintf(candidate, sizeof candidate, "%.*s%s%s", length, list, length ? "/" : "", command);
        if (is_program(candidate))
            return realpath(candidate, path);
        if (!*(list += length))
            return false;
    }
}

static void follow_script(char path[PATH_MAX]) {
    char line[512];
    char interpreter[sizeof line];
    FILE *in = fopen(path, "re");
    if (!in)
        return;
    if (fgets(line, sizeof line, in) && sscanf(line, "#!%511s", interpreter) == 1)
        snprintf(path, PATH_MAX, "%s", interpreter);
    fclose(in);
}

static bool protect(fl_protection *found, const char *reason, const char *remedy) {
    found->reason = reason;
    found->remedy = remedy;
    return true;
}

static bool is_entitled(const char *signature, const char *entitlement) {
    char key[128];
    int length = snprintf(key, sizeof key, "<key>%s</key>", entitlement);
    const char *at = strstr(signature, key);
    return at && fl_has_prefix(at + length + strspn(at + length, " \t\n"), "<true");
}

static bool judge_signature(const char *signature, fl_protection *found) {
    const char *directory = strstr(signature, "\nCodeDirectory ");
    const char *at = directory ? strstr(directory, " flags=") : NULL;
    unsigned long flags = at ? strtoul(at + strlen(" flags="), NULL, 16) : 0;
    if (flags & HARDENED_RUNTIME &&
        !(is_entitled(signature, ALLOW_VARIABLES) && is_entitled(signature, ALLOW_LIBRARIES)))
        return protect(found, "uses the hardened runtime",
                       "build it without that, or with the entitlements " ALLOW_VARIABLES
                       " and " ALLOW_LIBRARIES);
    if (flags & (RESTRICTED | LIBRARY_VALIDATION))
        return protect(found, "is signed to refuse other libraries",
                       "sign it without the options `restrict` and `library`");
    if (is_entitled(signature, "com.apple.security.app-sandbox"))
        return protect(found, "runs in the App Sandbox, where it cannot write a recording",
                       "build it without the sandbox");
    return false;
}

bool fl_find_protection(const char *command, fl_protection *found) {
    struct stat status;
    if (!locate(command, found->path))
        return false;
    follow_script(found->path);
    if (!fnmatch("/@(System|bin|sbin|usr)/*", found->path, FNM_EXTMATCH) &&
        fnmatch("/@(usr/local|System/Volumes)/*", found->path, FNM_EXTMATCH))
        return protect(found, "is under System Integrity Protection",
                       "put faultline directly before the GPU program, or before an interpreter "
                       "that is not the system's");
    if (!stat(found->path, &status) && status.st_mode & (S_ISUID | S_ISGID))
        return protect(found, "is set-user-ID or set-group-ID", "run a copy that is not");
    char *signature = fl_tool_output((const char *[]){
        "codesign", "--display", "--verbose", "--entitlements", "-", "--xml", found->path, NULL});
    bool protected = signature && judge_signature(signature, found);
    free(signature);
    return protected;
}
