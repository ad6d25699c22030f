// Any text, as an ACL file, gives an error and changes nothing, or users that are the same once
// they have been saved and loaded.

#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "app/access_config.h"
#include "base/check.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "support/bounded_server.h"
#include "support/target.h"

namespace keybell {
namespace {

class AclTarget final : public FuzzTarget {
 public:
  AclTarget() {
    const std::string path = "/proc/self/fd/" + std::to_string(file_);
    KB_CHECK(server_.engine().settings().Find("aclfile")->value.set(path).ok());
  }
  ~AclTarget() override { close(file_); }

  void Check(std::string_view input) override {
    KB_CHECK(Load("user old on").ok());
    const std::string before = Describe();
    if (!Load(input).ok()) {
      EXPECT_EQ(Describe(), before);
      return;
    }
    const std::string saved = Describe();
    const std::string verdicts = Verdicts();
    EXPECT_EQ(Load(saved).message(), "");
    EXPECT_EQ(Describe(), saved);
    EXPECT_EQ(Verdicts(), verdicts) << saved;
  }

 private:
  Status Load(std::string_view text) {
    KB_CHECK(ftruncate(file_, 0) == 0);
    KB_CHECK(pwrite(file_, text.data(), text.size(), 0) == std::ssize(text));
    return access_.Apply({});
  }

  std::string Describe() {
    std::string text;
    for (const auto& [name, user] : server_.engine().acl().users().all()) {
      text += user.Describe() + "\n";
    }
    return text;
  }

  std::string Verdicts() {
    static const std::vector<std::vector<std::string_view>> calls = {
        {"get", "a"},           {"set", "a:1", "v"},
        {"copy", "a", "b"},     {"select", "1"},
        {"config", "get", "a"}, {"client", "id"},
        {"publish", "a", "m"},  {"psubscribe", "a*"},
        {"eval", "", "1", "a"}, {"sort", "a", "by", "b*"}};
    std::string verdicts;
    for (const auto& [name, user] : server_.engine().acl().users().all()) {
      for (const Args call : calls) {
        verdicts +=
            Acl::Check(user, *server_.engine().commands().Resolve(call), call).ok() ? 'y' : 'n';
      }
    }
    return verdicts;
  }

  int file_ = memfd_create("users", 0);
  BoundedServer server_;
  AccessConfig access_{server_.engine()};
};

const bool kAdded = AddTarget<AclTarget>("acl", 300);

}  // namespace
}  // namespace keybell
