# CPack reads this before it makes each package.
if(CPACK_GENERATOR STREQUAL DEB)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_KEYBELL_BUILD} keybell debian /)
endif()
