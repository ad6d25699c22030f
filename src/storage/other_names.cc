#include "storage/other_names.h"

#include <algorithm>

namespace keybell {
namespace {

// Files that cannot be examined, such as in lost+found, are not ours.
bool SupersedesLog(FileSystem& files, const Survey& survey, const std::string& path) {
  const auto info = files.Stat(path);
  if (survey.newest != Survey::Source::kLog || !info.ok() || !*info) return false;
  const auto superseded = FingerprintIn(files, path, (*info)->size);
  return superseded.ok() && *superseded == survey.log.Fingerprint();
}

// The manifest of a log in this folder, other than the configured one.
std::optional<std::string> OtherLogIn(FileSystem& files, const FileNames& names,
                                      const std::string& folder) {
  const auto listed = files.List(folder);
  if (!listed.ok()) return std::nullopt;
  for (const std::string& name : *listed) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (path == names.manifest() || name.starts_with(FileNames::kTemporary) ||
        !name.ends_with(".manifest")) {
      continue;
    }
    const auto is_part = [&](const std::string& part) {
      return Manifest::IsPartName(part, name.substr(0, name.rfind('.')));
    };
    if (std::ranges::any_of(*listed, is_part)) return path;
  }
  return std::nullopt;
}

}  // namespace

Status CheckNothingIsOverlooked(FileSystem& files, const FileNames& names, const Survey& survey) {
  const bool empty = survey.newest == Survey::Source::kNothing;
  const auto overlooked = [empty](const std::string& path, std::string_view settings) {
    return Error(
        "the data folder has {}, but {} data under the configured names; set {} to load it, "
        "or move it away to start {}",
        path, empty ? "no" : "perhaps older", settings, empty ? "empty" : "without it");
  };
  KB_TRY(const auto listed, files.List("."));
  for (const std::string& name : listed) {
    if (name.starts_with(FileNames::kTemporary) || name.find(".kept") != std::string::npos)
      continue;
    if (name.ends_with(".rdb") && (empty || SupersedesLog(files, survey, name))) {
      return overlooked(name, "dbfilename");
    }
    if (!survey.log.parts.empty()) continue;
    if (name.ends_with(".aof")) {
      return overlooked(name, "appendfilename");
    }
    if (const auto manifest = OtherLogIn(files, names, name)) {
      return overlooked(*manifest, "appenddirname and appendfilename");
    }
  }
  return Ok();
}

}  // namespace keybell
