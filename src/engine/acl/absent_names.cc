#include "engine/acl/absent_names.h"

#include <algorithm>

namespace keybell {
namespace {

// clang-format off
constexpr std::string_view kCommands[] = {
    "arcount", "ardel", "ardelrange", "arget", "argetrange", "argrep", "arinfo", "arinsert",
    "arlastitems", "arlen", "armget", "armset", "arnext", "arop", "arring", "arscan", "arseek",
    "arset",
    "vadd", "vcard", "vdim", "vemb", "vgetattr", "vinfo", "vismember", "vlinks", "vrandmember",
    "vrange", "vrem", "vsetattr", "vsim",
    "client|capa", "client|import-source", "clusterscan", "commandlog", "delifeq", "hotkeys",
    "cluster|cancelslotmigrations", "cluster|flushslot", "cluster|getslotmigrations",
    "cluster|migrateslots", "cluster|syncslots",
    "migrate", "pfdebug", "pfselftest", "restore-asking", "script|show", "trimslots"};

constexpr std::string_view kFamilies[] = {
    "commandlog|", "hotkeys|",
    "_ft.", "bf.", "cf.", "cms.", "ft.", "json.", "search.", "tdigest.", "timeseries.", "topk.", "ts."};

constexpr std::string_view kCategories[] = {
    "array", "cms", "cuckoo", "json", "search", "tdigest", "timeseries", "topk"};
// clang-format on

}  // namespace

bool IsAbsentCommand(std::string_view name) {
  return std::ranges::count(kCommands, name) > 0 ||
         std::ranges::any_of(kFamilies, [name](std::string_view start) {
           return name.starts_with(start) && name != start;
         });
}

bool IsAbsentCategory(std::string_view name) { return std::ranges::count(kCategories, name) > 0; }

}  // namespace keybell
