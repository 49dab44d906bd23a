#pragma once

#include <functional>

namespace tsdf {

/// Runs the body of a public call.  It turns std::bad_alloc into ResourceError.
///
/// While it waits for its own parallel work, the thread takes on none of the caller's oneTBB tasks:
/// one of those might call the same volume, and wait for a lock that this thread holds. Nor is
/// that work cancelled with the caller's tasks, which would make its loops skip items in silence.
void runForCaller(const std::function<void()>& body);

}  // namespace tsdf
