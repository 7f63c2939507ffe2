# Stands for any tool that asks before it acts. It publishes nothing.
printf '  Publish uploader 1.1 to the mirror? [y/N] '
read -r _
echo '  This is a demo, so there is no mirror.'
