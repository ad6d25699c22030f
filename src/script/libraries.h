#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/hash.h"
#include "engine/vetting_annex.h"
#include "script/library.h"

namespace keybell {

// The function libraries, which are stored and replicated with the keys.
class Libraries final : private VettingAnnex {
 public:
  using ByName = std::map<std::string, Library, std::less<>>;
  // What becomes of the libraries that are here when others come.
  enum class Policy : uint8_t { kAppend, kReplace, kFlush };

  Libraries(Engine& engine, ScriptRunner& runner);

  const ByName& all() const { return by_name_; }
  size_t function_count() const { return function_count_; }
  // By its name in any case.
  const Function* FindFunction(std::string_view name) const;
  // Only while there is a library.
  Sandbox& sandbox() { return interpreter_->sandbox(); }

  // Adds all of them, or changes nothing.
  Status Add(std::span<const std::string> codes, Policy policy);
  bool Remove(std::string_view name);
  void Clear();
  // Call after a function has run. If the libraries' variables crowd the interpreter, this loads
  // them afresh, which ends every reference to a library, a function or the sandbox.
  void Tidy();

  size_t source_memory() const;
  size_t lua_memory() const { return interpreter_ ? interpreter_->sandbox().memory() : 0; }

 private:
  void SaveLibraries(FunctionRef<void(std::string_view code)> save) const override;
  Status Vet(const Fields& fields, std::span<const std::string> libraries) const override;
  Result<bool> LoadLibrary(std::string_view code) override;
  void Discard() override { Clear(); }

  Result<Library> Load(LibraryInterpreter& interpreter, std::string_view code, bool stored) const;
  Result<ByName> LoadAll(std::span<const std::string> codes, Policy policy);
  Status CheckNamesAreFree(const ByName& added, Policy policy) const;
  void Reload();
  void Insert(ByName::node_type library);

  struct Entry {
    const Library* library;
    const Function* function;
  };

  Engine& engine_;
  ScriptRunner& runner_;
  std::unique_ptr<LibraryInterpreter> interpreter_;  // made for the first library
  ByName by_name_;
  std::unordered_map<std::string, Entry, BytesHash, std::equal_to<>> functions_;  // in lower case
  size_t function_count_ = 0;
};

}  // namespace keybell
