# Embeds the console's page in the library.
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

file(GLOB paths CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/console/[a-z]*[a-z])
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
set(console_files "")
foreach(path IN LISTS paths)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path EXTENSION extension)
  file(READ ${path} content)
  string(APPEND console_files
         "      {\"/console/${name}\", \"${type${extension}}\", R\"file(${content})file\"},\n")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/console_files.cc.in console_files.cc @ONLY)
target_sources(keybell PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/console_files.cc)
