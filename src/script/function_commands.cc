#include "script/function_commands.h"

#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "base/glob.h"
#include "rdb/payload.h"
#include "script/eval_commands.h"
#include "script/script_arguments.h"

namespace keybell {
namespace {

using Policy = Libraries::Policy;

constexpr std::string_view kEngineName = "LUA";

void Describe(Reply reply, const Function& function) {
  reply.Map(3);
  reply.Bulk("name");
  reply.Bulk(function.name);
  reply.Bulk("description");
  reply.BulkOrNull(function.description);
  reply.Bulk("flags");
  reply.Set(std::popcount(function.flags));
  for (size_t bit = 0; bit < std::size(kScriptFlagNames); ++bit) {
    if ((function.flags >> bit & 1) != 0) reply.Simple(kScriptFlagNames[bit]);
  }
}

void Describe(Reply reply, const Library& library, bool with_code) {
  reply.Map(with_code ? 4 : 3);
  reply.Bulk("library_name");
  reply.Bulk(library.name);
  reply.Bulk("engine");
  reply.Bulk(kEngineName);
  reply.Bulk("functions");
  reply.Array(library.functions.size());
  for (const Function& function : library.functions) Describe(reply, function);
  if (!with_code) return;
  reply.Bulk("library_code");
  reply.Bulk(library.code);
}

}  // namespace

FunctionCommands::FunctionCommands(Engine& engine, ScriptRunner& runner, Libraries& libraries)
    : runner_(runner), libraries_(libraries) {
  using Self = FunctionCommands;
  constexpr uint32_t kEdits = kNoScript | kWrite;
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"fcall", Method<&Self::CallFunction>, -3, kScriptCallFlags | kMayReplicate, {kScriptKeys}, {},
       "Runs a function of a library."},
      {"fcall_ro", Method<&Self::CallFunction>, -3, kScriptCallFlags | kReadOnly, {kReadOnlyScriptKeys}, {},
       "Runs a function that has the flag no-writes."},
      {"function", nullptr, -2, 0, {}, {},
       "Manages libraries of Lua functions."},
      {"function|load", Method<&Self::Load>, -3, kEdits | kDenyOom, {}, {},
       "Adds or replaces a library."},
      {"function|delete", Method<&Self::Delete>, 3, kEdits, {}, {},
       "Removes a library."},
      {"function|flush", Method<&Self::Flush>, -2, kEdits, {}, {},
       "Removes all libraries."},
      {"function|list", Method<&Self::List>, -2, kNoScript, {}, {},
       "Describes libraries and their functions."},
      {"function|dump", Method<&Self::Dump>, 2, kNoScript, {}, {},
       "Gives all libraries as a payload."},
      {"function|restore", Method<&Self::Restore>, -3, kEdits | kDenyOom, {}, {},
       "Adds the libraries of a payload."},
      {"function|stats", Method<&Self::Stats>, 2, kNoScript | kAllowBusy, {}, {},
       "Counts libraries and functions, and names the one that is busy."},
      {"function|kill", Method<&Self::Kill>, 2, kNoScript | kAllowBusy, {}, {},
       "Ends a busy function that has not written."},
  };
  // clang-format on
  engine.commands().Add(Group::kScripting, kRows, this);
}

// FCALL function numkeys [key ...] [arg ...]
Status FunctionCommands::CallFunction(Call& call) {
  const Function* function = libraries_.FindFunction(call.args[1]);
  if (function == nullptr) return Error("ERR Function not found");
  KB_TRY(const auto arguments, ScriptArguments::Parse(call, "ERR Bad number of keys provided"));
  Sandbox& sandbox = libraries_.sandbox();
  Status outcome =
      runner_.Run(call, {function->name, function->flags, true}, sandbox, [&](lua_State* lua) {
        function->callback.Push(lua);
        PushWords(lua, arguments.keys);
        PushWords(lua, arguments.others);
        lua_call(lua, 2, 1);
      });
  libraries_.Tidy();
  return outcome;
}

// FUNCTION LOAD [REPLACE] code
Status FunctionCommands::Load(Call& call) {
  const Args options = call.args.subspan(2, call.args.size() - 3);
  for (const std::string_view option : options) {
    if (!EqualsIgnoringCase(option, "replace")) {
      return Error("ERR Unknown option given: {}", option);
    }
  }
  const std::string codes[] = {std::string(call.args.back())};
  KB_TRY(const LibrarySource source, LibrarySource::Parse(codes[0]));
  KB_TRY(libraries_.Add(codes, options.empty() ? Policy::kAppend : Policy::kReplace));
  call.engine.keyspace().CountEdit();
  return call.reply.Bulk(source.name);
}

// FUNCTION DELETE library
Status FunctionCommands::Delete(Call& call) {
  if (!libraries_.Remove(call.args[2])) return Error("ERR Library not found");
  call.engine.keyspace().CountEdit();
  return call.reply.Ok();
}

// FUNCTION FLUSH [ASYNC | SYNC]
Status FunctionCommands::Flush(Call& call) {
  if (call.args.size() > 3) return UnknownUse("FUNCTION", call.args[1]);
  if (!AreFlushOptions(call.args_from(2))) {
    return Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  }
  libraries_.Clear();
  call.engine.keyspace().CountEdit();
  return call.reply.Ok();
}

// FUNCTION LIST [LIBRARYNAME pattern] [WITHCODE]
Status FunctionCommands::List(Call& call) {
  bool with_code = false;
  std::optional<Glob> pattern;
  for (ArgReader reader(call.args_from(2)); reader.more();) {
    if (!with_code && reader.Accept("withcode")) {
      with_code = true;
    } else if (!pattern && reader.Accept("libraryname")) {
      if (!reader.more()) return Error("ERR library name argument was not given");
      KB_TRY(pattern, Glob::Compile(ToLower(reader.Next())));
    } else {
      return Error("ERR Unknown argument {}", reader.Next());
    }
  }
  std::vector<const Library*> listed;
  for (const auto& [name, library] : libraries_.all()) {
    if (!pattern || pattern->Matches(ToLower(name))) listed.push_back(&library);
  }
  call.reply.Array(listed.size());
  for (const Library* library : listed) Describe(call.reply, *library, with_code);
  return Ok();
}

// FUNCTION DUMP
Status FunctionCommands::Dump(Call& call) {
  std::vector<std::string> codes;
  for (const auto& [name, library] : libraries_.all()) codes.push_back(library.code);
  return call.reply.Bulk(WriteLibrariesPayload(codes));
}

// FUNCTION RESTORE payload [FLUSH | APPEND | REPLACE]
Status FunctionCommands::Restore(Call& call) {
  if (call.args.size() > 4) return UnknownUse("FUNCTION", call.args[1]);
  const std::string choice = call.args.size() == 4 ? ToUpper(call.args[3]) : "APPEND";
  if (choice != "APPEND" && choice != "REPLACE" && choice != "FLUSH") {
    return Error(
        "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
  }
  const Policy policy = choice == "APPEND"    ? Policy::kAppend
                        : choice == "REPLACE" ? Policy::kReplace
                                              : Policy::kFlush;
  KB_TRY(const auto codes, ReadLibrariesPayload(call.args[2]));
  for (const std::string& code : codes) {
    KB_TRY(const LibrarySource source, LibrarySource::Parse(code));
    if (policy == Policy::kAppend && libraries_.all().contains(source.name)) {
      return Error("ERR Library {} already exists", source.name);
    }
  }
  KB_TRY(libraries_.Add(codes, policy));
  call.engine.keyspace().CountEdit();
  // The payload may be in a version that only one of the peers reads.
  if (call.logging()) call.LogAs({"FUNCTION", "RESTORE", WriteLibrariesPayload(codes), choice});
  return call.reply.Ok();
}

// FUNCTION STATS
Status FunctionCommands::Stats(Call& call) {
  KB_TRY(runner_.CheckNoScriptRuns());
  Reply& reply = call.reply;
  reply.Map(2);
  reply.Bulk("running_script");
  runner_.DescribeRunning(reply);
  reply.Bulk("engines");
  reply.Map(1);
  reply.Bulk(kEngineName);
  reply.Map(2);
  reply.Bulk("libraries_count");
  reply.Integer(std::ssize(libraries_.all()));
  reply.Bulk("functions_count");
  return reply.Integer(static_cast<int64_t>(libraries_.function_count()));
}

// FUNCTION KILL
Status FunctionCommands::Kill(Call& call) {
  KB_TRY(runner_.Kill(true));
  return call.reply.Ok();
}

}  // namespace keybell
