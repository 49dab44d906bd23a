#pragma once

#include "io/text/json.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// The frames in the order of their labels, and those without in that of their positions.
std::vector<const Ledger::value_type*> inListedOrder(const Ledger& ledger);

/// A list with an object for each frame, from which ledgerOf() gets every bit back.
Json jsonOf(const Ledger& ledger);
/// Throws as the JSON library does, or InputError.
Ledger ledgerOf(const Json& frames);

}  // namespace tsdf
