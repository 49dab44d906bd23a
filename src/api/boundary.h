#pragma once

#include <functional>
#include <string>

namespace tsdf {

/// Runs the body of a public call. Its errors come out in a programmer's words.
///
/// While it waits for its own parallel work, the thread takes on none of the caller's oneTBB tasks:
/// one of those might call the same volume, and wait for a lock that this thread holds. Nor is
/// that work cancelled with the caller's tasks, which would make its loops skip items in silence.
void runForCaller(const std::function<void()>& body);

/// The core's messages name the program's options. This names what stands for them in the library.
std::string inLibraryWords(std::string message);

}  // namespace tsdf
