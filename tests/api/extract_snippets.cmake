# Makes one program of the cpp blocks of Markdown pages. A page's blocks are the statements of one
# function, and its #include lines go before that. Their assertions hold in every build type.
#   cmake -DPAGES=a.md;b.md -DOUTPUT=snippets.cpp -P extract_snippets.cmake

set(program "#undef NDEBUG\n")
set(calls "")
foreach(page IN LISTS PAGES)
  file(READ ${page} text)
  string(REPLACE "\r" "" text "${text}")
  set(statements "")
  while(text MATCHES "\n```cpp\n([^`]*)```(.*)")
    string(APPEND statements "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
  if(statements STREQUAL "")
    continue()
  endif()
  string(REGEX MATCHALL "#include [^\n]*\n" includes "${statements}")
  string(REGEX REPLACE "#include [^\n]*\n" "" statements "${statements}")
  get_filename_component(name ${page} NAME_WE)
  string(MAKE_C_IDENTIFIER "run_${name}" name)
  string(APPEND program ${includes} "\nvoid ${name}() {\n${statements}}\n\n")
  string(APPEND calls "  ${name}();\n")
endforeach()

if(calls STREQUAL "")
  message(FATAL_ERROR "There is no cpp block in ${PAGES}")
endif()
file(WRITE ${OUTPUT} "${program}int main() {\n${calls}}\n")
