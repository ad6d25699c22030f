#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "base/glob_run.h"

namespace keybell {

// A map from glob runs to values that finds all the runs that match a text. It is a radix trie.
// Values stay where they are. Look-ups allocate nothing and do not recurse: they keep their state
// in the nodes, so a visitor must not use the trie that calls it.
template <typename Value>
class RunTrie {
 public:
  bool empty() const { return size_ == 0; }

  // The run's value, which is made if it is new.
  Value& operator[](const GlobRun& run) {
    if (empty()) root_ = NewNode(run, 0);
    Node* node = root_;
    while (true) {
      const size_t shared = SharedEnd(*node, run);
      if (shared < node->end) Split(*node, shared);
      if (node->end == run.size()) break;
      Node* child = node->ChildFor(run, node->end);
      if (child == nullptr) {
        child = NewNode(run, node->end);
        node->Adopt(child);
      }
      node = child;
    }
    if (node->entry == nullptr) {
      node->entry = std::make_unique<Entry>(run);
      ++size_;
    }
    return node->entry->value;
  }

  Value* Find(const GlobRun& run) {
    Node* node = Locate(run).node;
    return node == nullptr ? nullptr : &node->entry->value;
  }

  // The run must be present.
  void Erase(const GlobRun& run) {
    const auto [parent, node] = Locate(run);
    node->entry.reset();
    if (--size_ == 0) return nodes_.clear();
    if (!node->by_byte.empty() || !node->by_set.empty()) return MergeWithOnlyChild(*node);
    parent->Disown(node);
    nodes_.erase(node->self);
    MergeWithOnlyChild(*parent);
  }

  // Calls visit(value, size) for each run that matches the first `size` bytes of `text`.
  template <typename Visitor>
  void MatchStart(std::string_view text, const Visitor& visit) {
    if (!empty()) Walk<false>(text, [&](Entry& entry, size_t size) { visit(entry.value, size); });
  }

  // For runs that were stored reversed: calls visit(value) for each that matches at the end.
  template <typename Visitor>
  void MatchEnd(std::string_view text, const Visitor& visit) {
    if (!empty()) Walk<true>(text, [&](Entry& entry, size_t) { visit(entry.value); });
  }

  // Calls visit(value, end) for each run that `text` contains, with the end of its leftmost match.
  template <typename Visitor>
  void Search(std::string_view text, const Visitor& visit) {
    if (empty()) return;
    ++searches_;
    size_t missing = size_;
    const auto found = [&](Entry& entry, size_t end) {
      if (std::exchange(entry.last_search, searches_) == searches_) return;
      --missing;
      visit(entry.value, end);
    };

    // A walk from each place is quadratic where long runs nearly match a repetitive text. Once
    // the walks have cost as much as a search for each run alone would, that is done instead.
    const size_t budget = kStepsPerByte * text.size() * size_;
    size_t steps = 0;
    for (size_t at = 0; missing > 0 && steps <= budget; ++at) {
      at = root_->label.NextCandidate(text, at);
      if (at == std::string_view::npos) return;
      steps += Walk<false>({text.data() + at, text.size() - at},
                           [&](Entry& entry, size_t size) { found(entry, at + size); });
    }
    if (missing == 0) return;
    for (Node& node : nodes_) {
      if (node.entry == nullptr || node.entry->last_search == searches_) continue;
      const size_t at = node.entry->run.Find(text);
      if (at != std::string_view::npos) found(*node.entry, at + node.end);
    }
  }

 private:
  // A step is about the cost of comparing one byte.
  static constexpr size_t kStepsPerByte = 2;
  static constexpr size_t kStepsPerNode = 8;

  struct Entry {
    explicit Entry(GlobRun whole) : run(std::move(whole)) {}

    Value value{};
    uint64_t last_search = 0;
    GlobRun run;
  };

  // Holds an entry or has at least two children. Only the root's label can be empty.
  struct Node {
    size_t begin() const { return end - label.size(); }

    Node* ChildFor(char byte) const {
      const size_t slot = static_cast<uint8_t>(byte) - lowest_byte;
      return slot < by_byte.size() ? by_byte[slot] : nullptr;
    }

    Node* ChildFor(const GlobRun& run, size_t position) const {
      if (!run.IsSet(position)) return ChildFor(run.byte(position));
      const auto found = std::ranges::find_if(
          by_set, [&](const Node* child) { return child->label.SameAt(0, run, position); });
      return found == by_set.end() ? nullptr : *found;
    }

    void Adopt(Node* child) {
      if (child->label.IsSet(0)) return by_set.push_back(child);
      const size_t byte = static_cast<uint8_t>(child->label.byte(0));
      if (by_byte.empty()) lowest_byte = byte;
      if (byte < lowest_byte) {
        by_byte.insert(by_byte.begin(), lowest_byte - byte, nullptr);
        lowest_byte = byte;
      }
      by_byte.resize(std::max(by_byte.size(), byte - lowest_byte + 1));
      by_byte[byte - lowest_byte] = child;
    }

    void Disown(const Node* child) {
      if (child->label.IsSet(0)) {
        std::erase(by_set, child);
        if (by_set.size() < by_set.capacity() / 4) by_set.shrink_to_fit();
        return;
      }
      for (Node* other : std::exchange(by_byte, {})) {
        if (other != nullptr && other != child) Adopt(other);
      }
    }

    void SwapContents(Node& other) {
      std::swap(end, other.end);
      std::swap(entry, other.entry);
      std::swap(lowest_byte, other.lowest_byte);
      std::swap(by_byte, other.by_byte);
      std::swap(by_set, other.by_set);
    }

    // The positions from the parent's end to this node's.
    GlobRun label;
    size_t end = 0;
    std::unique_ptr<Entry> entry;
    // Children whose labels start with a byte, from the lowest such byte to the highest.
    size_t lowest_byte = 0;
    std::vector<Node*> by_byte;
    std::vector<Node*> by_set;
    Node* next_to_walk = nullptr;
    typename std::list<Node>::iterator self;
  };

  struct Location {
    Node* parent = nullptr;
    Node* node = nullptr;
  };

  // Where the node's label and the run part ways.
  static size_t SharedEnd(const Node& node, const GlobRun& run) {
    return node.begin() + node.label.CountSame(run, node.begin());
  }

  Location Locate(const GlobRun& run) {
    Location at{.node = empty() ? nullptr : root_};
    while (at.node != nullptr && SharedEnd(*at.node, run) == at.node->end) {
      if (at.node->end == run.size()) return at.node->entry == nullptr ? Location() : at;
      at = {at.node, at.node->ChildFor(run, at.node->end)};
    }
    return {};
  }

  // A node labelled with what follows `begin` in the run.
  Node* NewNode(const GlobRun& run, size_t begin) {
    const auto node = nodes_.emplace(nodes_.end());
    node->label = run.Slice(begin, run.size());
    node->end = run.size();
    node->self = node;
    return &*node;
  }

  void Split(Node& node, size_t position) {
    const size_t kept = position - node.begin();
    Node* lower = NewNode(node.label, kept);
    lower->SwapContents(node);
    node.label = node.label.Slice(0, kept);
    node.end = position;
    node.Adopt(lower);
  }

  void MergeWithOnlyChild(Node& node) {
    if (node.entry != nullptr || node.by_byte.size() + node.by_set.size() != 1) return;
    Node* child = node.by_set.empty() ? node.by_byte.front() : node.by_set.front();
    node.label.Append(child->label, 0, child->label.size());
    node.SwapContents(*child);
    nodes_.erase(child->self);
  }

  template <bool kBackwards>
  static char ByteAt(std::string_view text, size_t position) {
    return text[kBackwards ? text.size() - 1 - position : position];
  }

  template <bool kBackwards>
  static bool LabelMatches(const Node& node, std::string_view text) {
    if (node.end > text.size()) return false;
    if (!kBackwards) return node.label.MatchesAt(text, node.begin());
    for (size_t i = 0; i < node.label.size(); ++i) {
      if (!node.label.Takes(i, ByteAt<true>(text, node.begin() + i))) return false;
    }
    return true;
  }

  // Visits the entries that match at one end of `text`, and returns about how many steps it took.
  template <bool kBackwards, typename Visitor>
  size_t Walk(std::string_view text, const Visitor& visit) {
    size_t steps = 0;
    Node* waiting = nullptr;
    for (Node* node = root_; node != nullptr;) {
      Node* next = nullptr;
      steps += kStepsPerNode + node->label.size();
      if (LabelMatches<kBackwards>(*node, text)) {
        if (node->entry != nullptr) visit(*node->entry, node->end);
        if (node->end < text.size()) {
          next = node->ChildFor(ByteAt<kBackwards>(text, node->end));
          for (Node* child : node->by_set) child->next_to_walk = std::exchange(waiting, child);
        }
      }
      if (next == nullptr && waiting != nullptr) {
        next = std::exchange(waiting, waiting->next_to_walk);
      }
      node = next;
    }
    return steps;
  }

  size_t size_ = 0;
  Node* root_ = nullptr;
  uint64_t searches_ = 0;
  // The list owns the nodes, so that freeing a deep trie does not recurse.
  std::list<Node> nodes_;
};

}  // namespace keybell
