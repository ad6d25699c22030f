#pragma once

#include <span>
#include <string>

#include "engine/annex.h"

namespace keybell {

// An annex that some snapshots would not load into. It is asked while the old data can still stay.
class VettingAnnex : public Annex {
 public:
  // Gives the error that loading these would, and changes nothing.
  virtual Status Vet(const Fields& fields, std::span<const std::string> libraries) const = 0;

 protected:
  ~VettingAnnex() = default;
};

}  // namespace keybell
