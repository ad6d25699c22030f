#include "events/pattern_index.h"

#include <algorithm>
#include <list>
#include <span>
#include <utility>
#include <vector>

#include "base/check.h"
#include "base/glob.h"
#include "events/run_trie.h"

namespace keybell {
namespace {

// Several, because patterns that differ only in spelling (`a*`, `\a**`) end in the same place.
using Values = std::vector<void*>;

bool Remove(Values& values, void* value) {
  const auto found = std::ranges::find(values, value);
  if (found == values.end()) return false;
  values.erase(found);
  if (values.size() < values.capacity() / 4) values.shrink_to_fit();
  return true;
}

// A star, shared by the patterns that are alike up to it, and the ways in which they go on.
struct Star {
  bool unused() const { return ending_here.empty() && last_runs.empty() && inner_runs.empty(); }

  Values ending_here;
  // Reversed, since they are matched from the channel's end.
  RunTrie<Values> last_runs;
  RunTrie<Star*> inner_runs;

  // During a match: where in the channel the star begins, and the star to deal with after it.
  size_t offset = 0;
  Star* next_waiting = nullptr;

  std::list<Star>::iterator self;
};

// What follows the run that patterns start with.
struct Start {
  Values ending_here;
  Star* star = nullptr;
};

std::span<const GlobRun> InnerRuns(std::span<const GlobRun> runs) {
  return runs.subspan(1, runs.size() - 2);
}

}  // namespace

// A pattern is a path: its first run, then a star and a run in turns. A match enters each star at
// most once, as early in the channel as it can, which leaves the most for the rest of the pattern.
class UntypedPatternIndex::Tree {
 public:
  bool empty() const { return first_runs_.empty(); }

  void Insert(std::span<const GlobRun> runs, void* value) {
    KB_CHECK(!matching_);
    Start& start = first_runs_[runs.front()];
    if (runs.size() == 1) return start.ending_here.push_back(value);
    Star* star = MakeIfNull(start.star);
    for (const GlobRun& run : InnerRuns(runs)) star = MakeIfNull(star->inner_runs[run]);
    Values& values =
        runs.back().empty() ? star->ending_here : star->last_runs[runs.back().Reversed()];
    values.push_back(value);
  }

  bool Erase(std::span<const GlobRun> runs, void* value) {
    KB_CHECK(!matching_);
    Start* start = first_runs_.Find(runs.front());
    if (start == nullptr) return false;
    const bool erased =
        runs.size() == 1 ? Remove(start->ending_here, value) : EraseAfter(start->star, runs, value);
    if (start->ending_here.empty() && start->star == nullptr) first_runs_.Erase(runs.front());
    return erased;
  }

  void ForEachMatch(std::string_view channel, FunctionRef<void(void*)> visit) {
    KB_CHECK(!matching_);
    matching_ = true;
    const auto visit_all = [&](const Values& values) {
      for (void* value : values) visit(value);
    };
    Star* waiting = nullptr;
    const auto enter = [&](Star* star, size_t offset) {
      star->offset = offset;
      star->next_waiting = std::exchange(waiting, star);
    };

    first_runs_.MatchStart(channel, [&](const Start& start, size_t size) {
      if (size == channel.size()) visit_all(start.ending_here);
      if (start.star != nullptr && !channel.empty()) enter(start.star, size);
    });
    while (waiting != nullptr) {
      Star& star = *std::exchange(waiting, waiting->next_waiting);
      const std::string_view rest(channel.data() + star.offset, channel.size() - star.offset);
      visit_all(star.ending_here);
      star.last_runs.MatchEnd(rest, visit_all);
      star.inner_runs.Search(rest, [&](Star* next, size_t end) { enter(next, star.offset + end); });
    }
    matching_ = false;
  }

 private:
  Star* MakeIfNull(Star*& star) {
    if (star == nullptr) {
      const auto made = stars_.emplace(stars_.end());
      made->self = made;
      star = &*made;
    }
    return star;
  }

  // Erases a pattern with stars, and the stars that only it used.
  bool EraseAfter(Star*& first_star, std::span<const GlobRun> runs, void* value) {
    if (first_star == nullptr) return false;
    std::vector<Star*> path = {first_star};
    for (const GlobRun& run : InnerRuns(runs)) {
      Star** next = path.back()->inner_runs.Find(run);
      if (next == nullptr) return false;
      path.push_back(*next);
    }
    if (!EraseLastRun(*path.back(), runs.back(), value)) return false;

    while (!path.empty() && path.back()->unused()) {
      stars_.erase(path.back()->self);
      path.pop_back();
      if (!path.empty()) path.back()->inner_runs.Erase(runs[path.size()]);
    }
    if (path.empty()) first_star = nullptr;
    return true;
  }

  static bool EraseLastRun(Star& star, const GlobRun& run, void* value) {
    if (run.empty()) return Remove(star.ending_here, value);
    const GlobRun reversed = run.Reversed();
    Values* values = star.last_runs.Find(reversed);
    if (values == nullptr || !Remove(*values, value)) return false;
    if (values->empty()) star.last_runs.Erase(reversed);
    return true;
  }

  RunTrie<Start> first_runs_;
  // The list owns the stars, so that freeing a long pattern does not recurse.
  std::list<Star> stars_;
  bool matching_ = false;
};

UntypedPatternIndex::UntypedPatternIndex() = default;
UntypedPatternIndex::~UntypedPatternIndex() = default;

Status UntypedPatternIndex::Insert(std::string_view pattern, void* value) {
  KB_TRY(const Glob glob, Glob::Compile(pattern));
  if (empty()) tree_ = std::make_unique<Tree>();
  tree_->Insert(glob.runs(), value);
  return Ok();
}

bool UntypedPatternIndex::Erase(std::string_view pattern, void* value) {
  const Result<Glob> glob = Glob::Compile(pattern);
  if (empty() || !glob.ok() || !tree_->Erase(glob->runs(), value)) return false;
  if (tree_->empty()) tree_.reset();
  return true;
}

void UntypedPatternIndex::ForEachMatch(std::string_view channel, FunctionRef<void(void*)> visit) {
  if (!empty()) tree_->ForEachMatch(channel, visit);
}

}  // namespace keybell
